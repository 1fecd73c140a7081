#include "agent/light/transfer.h"

#include "agent/events/api.h"

_Static_assert(offsetof(CUDA_MEMCPY3D, Depth) == offsetof(CUDA_MEMCPY3D_PEER, Depth), "they differ");

struct side transfer_side(CUmemorytype type, uintptr_t address)
{
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned found = 0, managed = 0;
    int device = -1;
    if (type == CU_MEMORYTYPE_ARRAY)
        return (struct side){MEMORY_ARRAY, UNKNOWN};
    api.cuPointerGetAttributes(COUNT_OF(asked), asked, (void *[]){&found, &managed, &device}, address);
    if (managed)
        return (struct side){MEMORY_MANAGED, type == CU_MEMORYTYPE_HOST ? UNKNOWN : max64(device, 0)};
    if (found == CU_MEMORYTYPE_HOST)
        return (struct side){MEMORY_PINNED, UNKNOWN};
    if (found == CU_MEMORYTYPE_DEVICE || type == CU_MEMORYTYPE_DEVICE)
        return (struct side){MEMORY_DEVICE, max64(device, UNKNOWN)};
    return (struct side){MEMORY_PAGEABLE, UNKNOWN};
}

enum { ON_HOST, ON_DEVICE, IN_ARRAY, PLACES };

static int place_of(struct side side)
{
    return side.kind == MEMORY_ARRAY                              ? IN_ARRAY
           : side.kind == MEMORY_DEVICE || side.device != UNKNOWN ? ON_DEVICE
                                                                  : ON_HOST;
}

enum copy_kind transfer_kind(const struct transfer *transfer)
{
    static const enum copy_kind kinds[PLACES][PLACES] = {{COPY_HTOH, COPY_HTOD, COPY_HTOA},
                                                         {COPY_DTOH, COPY_DTOD, COPY_DTOA},
                                                         {COPY_ATOH, COPY_ATOD, COPY_ATOA}};
    struct side source = transfer->source, target = transfer->target;
    bool peers = source.kind == MEMORY_DEVICE && target.kind == MEMORY_DEVICE && source.device != UNKNOWN &&
                 target.device != UNKNOWN && source.device != target.device;
    return peers ? COPY_PTOP : kinds[place_of(source)][place_of(target)];
}

#define SIDE_OF(copy, end) \
    transfer_side((copy)->end##MemoryType, (copy)->end##MemoryType == CU_MEMORYTYPE_HOST \
                                               ? (uintptr_t)(copy)->end##Host \
                                               : (copy)->end##Device)

struct transfer transfer_of_2d(const CUDA_MEMCPY2D *copy)
{
    return (struct transfer){SIDE_OF(copy, src), SIDE_OF(copy, dst),
                             (int64_t)(copy->WidthInBytes * copy->Height)};
}

struct transfer transfer_of_3d(const CUDA_MEMCPY3D *copy)
{
    return (struct transfer){SIDE_OF(copy, src), SIDE_OF(copy, dst),
                             (int64_t)(copy->WidthInBytes * copy->Height * copy->Depth)};
}

static struct side side_of_operand(const CUmemcpy3DOperand *operand)
{
    return transfer_side(operand->type == CU_MEMCPY_OPERAND_TYPE_ARRAY ? CU_MEMORYTYPE_ARRAY
                                                                       : CU_MEMORYTYPE_UNIFIED,
                         operand->op.ptr.ptr);
}

/* UNKNOWN for a format of other than plain numbers. */
static int64_t element_bytes(CUarray array)
{
    static const int8_t bytes[] = {[CU_AD_FORMAT_UNSIGNED_INT8] = 1,  [CU_AD_FORMAT_SIGNED_INT8] = 1,
                                   [CU_AD_FORMAT_UNSIGNED_INT16] = 2, [CU_AD_FORMAT_SIGNED_INT16] = 2,
                                   [CU_AD_FORMAT_UNSIGNED_INT32] = 4, [CU_AD_FORMAT_SIGNED_INT32] = 4,
                                   [CU_AD_FORMAT_HALF] = 2,           [CU_AD_FORMAT_FLOAT] = 4};
    CUDA_ARRAY3D_DESCRIPTOR form;
    bool plain = api.cuArray3DGetDescriptor && api.cuArray3DGetDescriptor(&form, array) == CUDA_SUCCESS &&
                 form.Format < COUNT_OF(bytes) && bytes[form.Format];
    return plain ? bytes[form.Format] * (int64_t)form.NumChannels : UNKNOWN;
}

struct transfer transfer_of_operation(const CUDA_MEMCPY3D_BATCH_OP *copy)
{
    struct transfer transfer = {side_of_operand(&copy->src), side_of_operand(&copy->dst)};
    int64_t each = transfer.source.kind == MEMORY_ARRAY   ? element_bytes(copy->src.op.array.array)
                   : transfer.target.kind == MEMORY_ARRAY ? element_bytes(copy->dst.op.array.array)
                                                          : 1;
    transfer.bytes = each == UNKNOWN
                         ? UNKNOWN
                         : each * (int64_t)(copy->extent.width * copy->extent.height * copy->extent.depth);
    return transfer;
}
