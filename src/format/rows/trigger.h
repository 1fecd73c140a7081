/* What a trigger leaves in its snapshot. */
#pragma once

/* Of the process that had a slow step: when that began and ended, and the usual length, with spaces between.
 */
#define SLOW_STEP_FACT "slow_step"
