/* Rules about which of a library's kernels a program gets. */
#include "analysis/explain/rule.h"

#include "base/real.h"
#include "table/units.h"

/* A product that is this short is bound by its start, on any unit. */
#define SHORT_PRODUCT_NS 8000
/* What would take this share off the kernels' time is a hint, even if the host hides it. */
#define HINT_LEAST_SHARE 0.1

static const struct rule tensor_cores_unused = {
    "tensor_cores_unused",
    "FP32 matrix work leaves the tensor cores idle",
    "FP32 products and convolutions without tensor cores, on a GPU that has them for TF32" LEAST_SAVING,
    "Allow TF32, which keeps FP32's range and 10 of its 23 bits of precision: cublasSetMathMode with "
    "CUBLAS_TF32_TENSOR_OP_MATH. Half precision is faster still.",
    {[FRAMEWORK_PYTORCH] = "Call torch.set_float32_matmul_precision(\"high\") for TF32, which keeps FP32's "
                           "range and 10 of its 23 "
                           "bits of precision. torch.autocast with bfloat16 is faster still.",
     [FRAMEWORK_JAX] = "Leave jax_default_matmul_precision and each product's precision at their defaults, "
                       "which allow TF32. "
                       "bfloat16 is faster still.",
     [FRAMEWORK_CUPY] =
         "Set CUPY_TF32=1 for TF32, which keeps FP32's range and 10 of its 23 bits of precision. float16 is "
         "faster still."}};

static const struct rule layout_conversion = {
    "layout_conversion",
    "Tensors are converted between layouts around convolutions",
    "kernels that convert between NCHW and NHWC" LEAST_SAVING,
    "Keep tensors as NHWC, which the tensor cores need.",
    {[FRAMEWORK_PYTORCH] =
         "Move the model and its inputs with .to(memory_format=torch.channels_last), which is the layout "
         "that the tensor cores need."}};

struct removal {
    enum kernel_trait trait;
    double share; /* Of such a kernel's time beyond `floor_ns`. */
    int64_t floor_ns;
};

static int64_t removed_ns(const struct removal *removal, const struct flow *flow, struct work work)
{
    if (!(flow_class(flow, flow_shape(flow, work)).traits & removal->trait))
        return 0;
    return real_to_int(removal->share * (double)max64(0, work.end - work.start - removal->floor_ns));
}

static void shorter(const void *removal, const struct flow *flow, uint32_t work, struct work_cost *cost)
{
    cost->duration -= removed_ns(removal, flow, flow_work(flow, work));
}

static void judge(struct inquiry *inquiry, const struct rule *rule, struct removal removal, const char *what)
{
    const struct flow *flow = inquiry->flow;
    struct blames blames = {0};
    int64_t removable = 0, all_ns = 0;
    bool any = false;
    vec_each (class, &flow->classes)
        any |= class->traits & removal.trait;
    for (uint32_t i = inquiry->window.first_work; any && i < inquiry->window.end_work; i++) {
        struct work work = flow_work(flow, i);
        all_ns += flow_shape(flow, work)->kind == ROW_KERNEL ? work.end - work.start : 0;
        removable += removed_ns(&removal, flow, work);
        if (flow_class(flow, flow_shape(flow, work)).traits & removal.trait)
            blames_add_work(&blames, flow, i, work.end - work.start);
    }
    double share = (double)blames.ns / (double)all_ns;
    int64_t saving = inquiry_matters(inquiry, removable)
                         ? inquiry_saving(inquiry, &(struct change){.work = shorter, .context = &removal})
                         : 0;
    if (!inquiry_report(inquiry, rule, saving, &blames, "%s %s took %s, which is %s of all kernels' time.",
                        units_count(blames.count).text, what, units_ns(blames.ns).text,
                        units_share(share).text) &&
        (double)removable >= HINT_LEAST_SHARE * (double)all_ns && removable)
        inquiry_add(inquiry, rule, &blames,
                    must_asprintf("The %s took %s of all kernels' time. Mending that saves little while the "
                                  "GPU waits for the host.",
                                  what, units_share(share).text));
    blames_free(&blames);
}

void rules_of_libraries(struct inquiry *inquiry)
{
    if (inquiry->holds_trials)
        return;
    const struct device_row *device = process_device(inquiry->flow->process, inquiry->flow->devices.at[0]);
    /* For TF32, the GPUs for data centres have seven times their FP32 rate or more, and the others up to
     * twice. */
    bool large =
        device && ((device->major == 8 && !device->minor) || device->major == 9 || device->major == 10);
    if (device && device->major >= 8)
        judge(inquiry, &tensor_cores_unused,
              (struct removal){TRAIT_PLAIN_FP32, large ? 0.75 : 0.35, SHORT_PRODUCT_NS}, "FP32 products");
    judge(inquiry, &layout_conversion, (struct removal){TRAIT_CHANNELS, 1}, "conversions");
}
