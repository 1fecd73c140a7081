#include "metrics/metric.h"

#define DURATION "gpu__time_duration.sum"
#define OF_PEAK ".avg.pct_of_peak_sustained_elapsed"
#define TENSOR_USE "sm__pipe_tensor_cycles_active" OF_PEAK

#define OVERVIEW \
    DURATION ",achieved_occupancy,sm_efficiency,ipc,dram_read_throughput,dram_write_throughput," TENSOR_USE
#define MEMORY \
    DURATION ",dram_read_bytes,dram_write_bytes,dram__throughput" OF_PEAK \
             ",global_load_requests,gld_transactions,gld_efficiency" \
             ",global_store_requests,gst_transactions,gst_efficiency" \
             ",tex_cache_hit_rate,l2_tex_hit_rate,local_load_transactions,local_store_transactions" \
             ",l1tex__data_pipe_lsu_wavefronts_mem_shared.sum,l1_shared_bank_conflict"
#define COMPUTE \
    DURATION ",sm__throughput" OF_PEAK ",achieved_occupancy,ipc,inst_executed,thread_inst_executed" \
             ",warp_execution_efficiency,branch_efficiency,flop_count_sp,flop_count_dp," TENSOR_USE \
             ",stall_memory_dependency,stall_exec_dependency,stall_sync,stall_pipe_busy"
#define ROOFLINE \
    DURATION ",flop_count_sp,flop_count_dp,flop_count_hp,dram_read_bytes,dram_write_bytes," TENSOR_USE

#define EXPLAIN OVERVIEW "," MEMORY "," COMPUTE "," ROOFLINE ",gpu__compute_memory_throughput" OF_PEAK
#define UNITS \
    "sm__issue_active" OF_PEAK ",sm__pipe_fma_cycles_active" OF_PEAK ",sm__inst_executed_pipe_alu" OF_PEAK \
    ",sm__inst_executed_pipe_fp64" OF_PEAK ",sm__inst_executed_pipe_xu" OF_PEAK \
    ",sm__inst_executed_pipe_lsu" OF_PEAK ",l1tex__throughput" OF_PEAK ",lts__throughput" OF_PEAK \
    ",l2_tex_read_transactions,l2_tex_write_transactions" \
    ",shared_load_transactions,shared_store_transactions"

const struct metric_set metric_sets[] = {
    {"overview", "occupancy, SM and tensor activity, IPC and DRAM bandwidth", OVERVIEW},
    {"memory", "traffic, coalescing, hit rates and bank conflicts", MEMORY},
    {"compute", "instructions, operations, divergence and stalls", COMPUTE},
    {"roofline", "operations, DRAM bytes and duration", ROOFLINE},
    {"explain", "all that `warpspy explain` draws on", EXPLAIN},
    {"inspect", "the same, with each unit's use and the traffic between caches", EXPLAIN "," UNITS},
    {"all_metrics", "every nvprof metric that has an equivalent, but for those of PCIe and NVLink", NULL,
     METRIC_OF_NVPROF},
    {"all_events", "every nvprof event that has an equivalent", NULL, METRIC_OF_EVENTS},
    {NULL},
};
