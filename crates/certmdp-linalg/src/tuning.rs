//! The tuning constants of all solvers. They are fixed, so that results do not depend on the machine.

/// A correction of this magnitude counts as a breakdown, and is discarded.
pub const MAX_CORRECTION: f64 = 1e300;

/// Parallel loops.
pub mod parallel {
    /// The multiply-adds in one block: enough to hide the cost of scheduling it.
    pub const BLOCK_WORK: usize = 1 << 14;
    /// With fewer blocks, waking a thread costs more than it saves.
    pub const MIN_PARALLEL_BLOCKS: usize = 4;
    /// A larger thread count is reduced to this, unless the machine has that many cores.
    pub const MAX_THREADS: usize = 256;
    /// The iterations of a spin wait before the thread parks.
    pub const SPIN_COUNT: usize = 1 << 12;
}

/// Interruption.
pub mod monitor {
    /// The multiply-adds between two polls: some milliseconds.
    pub const POLL_WORK: usize = 1 << 24;
    /// The multiply-adds that take as long as one entry of a graph algorithm.
    pub const GRAPH_WORK_PER_ENTRY: usize = 16;
    /// The time between two polls while a library routine runs on its own thread.
    pub const DETACHED_POLL_INTERVAL: std::time::Duration = std::time::Duration::from_millis(10);
}

/// The assembled matrix `I - M`.
pub mod system {
    /// A weight up to this multiple of the row sum is lumped into the diagonal.
    pub const DROP_TOLERANCE: f64 = 0.01;
    /// The multiply-adds of a sweep from which it uses two row blocks.
    pub const TWO_BLOCK_WORK: usize = 100_000;
    /// The multiply-adds of a sweep from which it uses four row blocks.
    pub const FOUR_BLOCK_WORK: usize = 600_000;
    /// The rows of a block that are sampled to choose its padding.
    pub const PADDING_SAMPLE_COUNT: usize = 17;
}

/// The single-precision ELLPACK format.
pub mod ell {
    /// The padded sizes at which the conversion is worth its time and its memory.
    pub const ENTRY_COUNTS: std::ops::Range<usize> = 1 << 10..1 << 26;
    /// The maximum ratio of padded to stored entries.
    pub const MAX_PADDING_RATIO: f64 = 1.5;
    /// Smaller entries are dropped: they are negligible, and would produce slow subnormal products.
    pub const MIN_PROBABILITY: f64 = 1e-20;
}

/// Richardson iteration.
pub mod richardson {
    /// The largest reduction of the residual that one single-precision solve attempts.
    pub const F32_RELATIVE_TARGET: f64 = 1e-5;
    /// The predicted sweeps that amortise the conversion to single precision.
    pub const MIN_F32_SWEEPS: f64 = 10.0;
    /// The prediction covers at most this many decades of the residual.
    pub const MAX_PREDICTED_DECADES: f64 = 10.0;
}

/// Hybrid Gauss-Seidel.
pub mod gauss_seidel {
    /// The minimum number of symmetric sweeps between two extrapolations.
    pub const MIN_BATCH_LEN: usize = 3;
    /// The maximum number of symmetric sweeps between two extrapolations.
    pub const MAX_BATCH_LEN: usize = 8;
    /// The squared correlation above which two updates count as proportional.
    pub const SINGLE_MODE_CORRELATION: f64 = 0.99;
    /// The fraction of the squared update norm that an extrapolation must remove.
    pub const MIN_EXTRAPOLATION_REDUCTION: f64 = 0.5;
    /// A constant below this fraction of the error span is not added: it would excite fast modes for little gain.
    pub const MIN_RELATIVE_SHIFT: f64 = 0.05;
    /// Entries below this fraction of the RMS update do not limit the extrapolation factor.
    pub const MIN_RELATIVE_UPDATE: f64 = 1e-4;
    /// The typical ratio of a residual to an update times its diagonal. With several blocks it is taken as 1, since
    /// their outer iterations are costly and favour a more accurate solve.
    pub const RESIDUAL_PER_SCALED_UPDATE: f64 = 0.2;
    /// This multiple of the residual span is added to the right-hand side, so that the iterate does not decay to
    /// slow subnormal values.
    pub const SUBNORMAL_GUARD: f64 = 1e-140;
}

/// GCR.
pub mod gcr {
    /// From this discount on the mean is not deflated: the preconditioner would amplify it until the rest is lost
    /// to rounding.
    pub const MAX_DEFLATED_DISCOUNT: f64 = 1.0 - 1e-10;
    /// From this size on, orthogonalisation polls the monitor.
    pub const MIN_POLLED_ROWS: usize = 1 << 20;
}

/// Algebraic multigrid.
pub mod amg {
    /// A coupling is strong above this fraction of the largest weight in its row.
    pub const STRENGTH_THRESHOLD: f32 = 0.4;
    /// The maximum number of rows in an aggregate of one pass.
    pub const MAX_AGGREGATE_SIZE: u32 = 4;
    /// A row whose sum exceeds this fraction of its diagonal is excluded from the coarse level.
    pub const DOMINANCE_THRESHOLD: f64 = 0.7;
    /// A coarse level with a larger fraction of the rows is not built.
    pub const MAX_COARSENING_RATIO: f64 = 0.75;
    /// The symmetric sweeps after each coarse correction.
    pub const SMOOTHING_SWEEPS: usize = 2;
    /// A level with fewer rows is factored if that is cheap.
    pub const MAX_COARSE_SOLVE_ROWS: usize = 2000;
    /// The maximum cost of that factorisation, in sweeps of the finest level.
    pub const COARSE_SOLVE_SWEEPS: usize = 2;
    /// A coarse level below this fraction of the cost of its fine level is visited twice per cycle.
    pub const DOUBLE_CYCLE_COST_RATIO: (usize, usize) = (5, 12);
}

/// Skyline LU.
pub mod skyline {
    /// The cost of an entry of the factors besides its inner product, in multiply-adds.
    pub const ENTRY_OVERHEAD: usize = 6;
    /// The rows that are sampled for a first cost estimate.
    pub const SAMPLE_COUNT: usize = 7;
}

/// Dense and sparse LU.
pub mod lu {
    /// The largest dense matrix. Its factors take 0.8 GB.
    pub const MAX_DENSE_ROWS: usize = 10_000;
    /// The nested block sizes of dense LU.
    pub const DENSE_BLOCK_SIZES: [usize; 3] = [128, 16, 1];
    /// The columns of a Schur complement that are updated between two polls.
    pub const DENSE_UPDATE_COLUMNS: usize = 1024;
    /// The largest matrix for sparse LU.
    pub const MAX_SPARSE_ROWS: usize = 1_000_000;
    /// The most entries in a Cholesky factor of the symmetrised pattern.
    pub const MAX_FILL: usize = 20_000_000;
    /// An estimate of the memory per entry of that factor. With pivoting, LU has several times as many entries.
    pub const BYTES_PER_FILL_ENTRY: usize = 64;
    /// Up to this size a sparse factorisation is short enough to run without polling.
    pub const MAX_INLINE_ROWS: usize = 1000;
    /// The threshold preconditioner omits entries below this fraction of the largest off-diagonal entry of their
    /// row.
    pub const DROP_TOLERANCE: f64 = 0.02;
}

/// Automatic solver selection.
pub mod auto {
    /// The iteration limit of one Richardson solve.
    pub const MAX_RICHARDSON_ITERATIONS: usize = 1000;
    /// The iteration limit of one Gauss-Seidel solve, before the cost of the outer iteration is added.
    pub const MIN_GAUSS_SEIDEL_ITERATIONS: usize = 12;
    /// What each sweep of outer cost adds to that limit.
    pub const GAUSS_SEIDEL_ITERATIONS_PER_OUTER_SWEEP: usize = 3;
    /// A larger outer cost adds nothing more.
    pub const MAX_OUTER_ITERATION_COST: usize = 24;
    /// Above this many iterations per decade, AMG is faster once updates have crossed the graph.
    pub const GAUSS_SEIDEL_SLOW_RATE: f64 = 150.0;
    /// Above this many iterations per decade, a Gauss-Seidel solve counts as a failure.
    pub const GAUSS_SEIDEL_FAILURE_RATE: f64 = 300.0;
    /// This many failures in a row cause an escalation.
    pub const MAX_CONSECUTIVE_FAILURES: usize = 2;
    /// The largest reduction of the residual that one GCR solve attempts, as its matrix is in single precision.
    pub const GCR_RELATIVE_TARGET: f64 = 1e-6;
    /// The iterations in which GCR must halve the residual norm.
    pub const GCR_STALL_LIMIT: usize = 24;
    /// The same with the threshold LU, after which there may be no stronger method.
    pub const LAST_GCR_STALL_LIMIT: usize = 120;
    /// The iteration limit of GCR, as a multiple of its stall limit.
    pub const GCR_ITERATIONS_PER_STALL_LIMIT: usize = 12;
    /// The cost in sweeps up to which skyline LU always replaces Gauss-Seidel.
    pub const MIN_SKYLINE_BUDGET: usize = 24;
    /// The cost in sweeps up to which skyline LU replaces GCR.
    pub const KRYLOV_SKYLINE_BUDGET: usize = 200;
    /// Once selected, skyline LU is kept up to this multiple of its budget.
    pub const SKYLINE_COST_SLACK: usize = 2;
    /// The memory of the assembled matrix and its coarse levels, per entry.
    pub const BYTES_PER_ENTRY: usize = 16;
    /// The memory of about forty work vectors, per row.
    pub const BYTES_PER_ROW: usize = 320;
    /// The global vectors that hold a copy of the halo.
    pub const HALO_COPIES: usize = 4;
}

/// Iterative refinement after a direct solve.
pub mod refinement {
    /// Refinement runs only if `1 - discount` is at most this.
    pub const MAX_REFINED_DISCOUNT_GAP: f64 = 1e-4;
    /// It stops once the residual span has been reduced by this multiple of `1 - discount`.
    pub const RELATIVE_TARGET: f64 = 0.01;
    /// The most solves with one factorisation.
    pub const MAX_DIRECT_SOLVES: usize = 4;
}

/// The predicted rate of Richardson iteration.
pub mod prediction {
    /// The slowest acceptable rate for short rows.
    pub const BASE_ITERATIONS_PER_DECADE: usize = 10;
    /// That rate is multiplied by the mean row length divided by this.
    pub const ENTRIES_PER_RATE_FACTOR: usize = 4;
    /// The largest such factor with explicit columns.
    pub const MAX_RATE_FACTOR: usize = 4;
    /// The largest such factor with contiguous columns.
    pub const MAX_CONTIGUOUS_RATE_FACTOR: usize = 16;
    /// No prediction is made if the discount alone gives a rate within this factor of the acceptable one.
    pub const RATE_MARGIN: f64 = 1.2;
    /// Longer rows with explicit columns are assumed to mix fast.
    pub const MAX_LOCAL_ROW_LEN: usize = 8;
    /// A row is near the diagonal if its expected distance is at most this fraction of the row count.
    pub const MAX_RELATIVE_DISTANCE: f64 = 0.125;
    /// The rows that each rank samples.
    pub const SAMPLE_COUNT: usize = 11;
}

/// Anderson acceleration.
pub mod anderson {
    /// The number of differences kept.
    pub const DEPTH: usize = 8;
    /// Vectors are processed in chunks of this length, which stay in the L1 cache.
    pub const CHUNK_LEN: usize = 256;
    /// A smaller Cholesky pivot, relative to its diagonal entry, restarts the history.
    pub const MIN_RELATIVE_PIVOT: f64 = 1e-12;
    /// Extrapolation reduces an entry to no less than this fraction.
    pub const MIN_RATIO: f64 = 0.1;
}

/// Nested dissection.
pub mod dissection {
    /// The vertices from which distances are computed.
    pub const LANDMARK_COUNT: usize = 4;
    /// A subgraph of up to this many vertices is not split.
    pub const MAX_LEAF_SIZE: usize = 24;
    /// A vertex is dense if its degree exceeds this multiple of the edges per vertex, plus `DENSE_DEGREE_OFFSET`.
    pub const DENSE_DEGREE_FACTOR: usize = 16;
    /// See `DENSE_DEGREE_FACTOR`.
    pub const DENSE_DEGREE_OFFSET: usize = 64;
}

/// Selection of the stationary method, and its Gauss-Seidel iteration.
pub mod stationary {
    /// Iterates are clamped to this, because aggregation divides by them and subnormal numbers are slow.
    pub const MIN_PROBABILITY: f64 = 1e-200;
    /// A smaller probability may have been affected by that clamp.
    pub const MIN_RELIABLE_PROBABILITY: f64 = 1e-190;
    /// The tolerance divided by this is the step size that ends an iteration.
    pub const STEP_TOLERANCE_DIVISOR: f64 = 100.0;
    /// The SIMD multiply-adds of elimination that take as long as one entry of a sweep.
    pub const MULTIPLY_ADDS_PER_ENTRY: f64 = 11.0;
    /// The entries that take as long as the dependent loads and vector updates of one state.
    pub const SWEEP_COST_PER_STATE: usize = 16;
    /// How much faster a sweep reads contiguous rows.
    pub const CONTIGUOUS_SPEEDUP: usize = 3;
    /// An elimination up to this cost in sweeps is cheaper than any iteration.
    pub const MAX_DIRECT_SWEEPS: f64 = 36.0;
    /// An elimination up to this cost is always used.
    pub const MAX_DIRECT_MULTIPLY_ADDS: f64 = 1e6;
    /// A costlier elimination justifies a breadth-first reordering.
    pub const MIN_REORDERING_SWEEPS: f64 = 12.0;
    /// A costlier elimination justifies a nested dissection, which costs about a third of this.
    pub const MIN_DISSECTION_SWEEPS: f64 = 90.0;
    /// A class with this fraction of the states is solved without copying its rows.
    pub const MIN_BORROWED_FRACTION: f64 = 0.75;
    /// The sweep limit.
    pub const MAX_SWEEPS: usize = 200;
    /// The range of the sweeps allowed per decade of the step size.
    pub const SWEEPS_PER_DECADE: (f64, f64) = (4.0, 12.0);
    /// The share of the cost of elimination that the first decade may take. It is the slowest.
    pub const FIRST_DECADE_SHARE: f64 = 0.25;
    /// While each sweep contracts the step by this factor, acceleration costs more than it gains.
    pub const FAST_CONTRACTION: f64 = 0.2;
    /// Within this multiple of the step tolerance, every second sweep is unaccelerated.
    pub const FINAL_STEP_MARGIN: f64 = 8.0;
    /// With fewer states in a block, bins are too short to stream.
    pub const MIN_BLOCK_LEN: usize = 1 << 13;
    /// Blocks grow once there are this many.
    pub const TARGET_BLOCK_COUNT: usize = 32;
    /// The prefetch distance within a bin, in entries.
    pub const ENTRY_PREFETCH_DISTANCE: usize = 128;
    /// The prefetch distance for contiguous rows, in rows.
    pub const ROW_PREFETCH_DISTANCE: usize = 64;
}

/// Multilevel aggregation.
pub mod multilevel {
    /// An inflow is strong from this fraction of the largest inflow of its state.
    pub const STRENGTH_THRESHOLD: f64 = 0.25;
    /// A pair whose largest inflow is below this fraction of its members' outflows is not aggregated again.
    pub const MIN_RELATIVE_INFLOW: f64 = 0.02;
    /// A level of up to this size is eliminated.
    pub const MAX_COARSEST_STATES: usize = 16;
    /// The cost of one cycle.
    pub const CYCLE_COST_IN_SWEEPS: f64 = 6.0;
    /// The rows per state that one cycle counts as read.
    pub const READS_PER_STATE: usize = 8;
    /// Aggregation is not tried with fewer cycles, as it seldom converges in them.
    pub const MIN_CYCLES: usize = 28;
    /// The cycle limit.
    pub const MAX_CYCLES: usize = 2000;
    /// The cycles on the first hierarchy. The count doubles with each rebuild.
    pub const INITIAL_CYCLES_PER_HIERARCHY: usize = 4;
    /// The most cycles on one hierarchy.
    pub const MAX_CYCLES_PER_HIERARCHY: usize = 64;
}

/// The acceptance test of a stationary iterate.
pub mod acceptance {
    /// A probability has converged in relative terms if a step changes it by at most this fraction.
    pub const MAX_RELATIVE_CHANGE: f64 = 1e-3;
    /// A flow between basins is reliable from this multiple of all unconverged flows.
    pub const DOMINANCE_FACTOR: f64 = 10.0;
    /// A smaller flow may result from clamped probabilities or rates.
    pub const MIN_RESOLVED_FLOW: f64 = 1e-180;
    /// A longer holding time could amplify a clamped probability, so iterations are not accepted.
    pub const MAX_HOLDING_TIME: f64 = 1e100;
    /// The limit on the change of unconverged flows, times the longest time for which they can accumulate.
    pub const MAX_AMPLIFIED_CHANGE: f64 = 1e-8;
    /// The probability with which every unresolved state must reach a resolved one.
    pub const MIN_ESCAPE_PROBABILITY: f64 = 0.01;
    /// The sweeps allowed for showing that.
    pub const MIN_ESCAPE_SWEEPS: usize = 64;
    /// The sweeps allowed for each cycle on the last hierarchy, if that is more.
    pub const ESCAPE_SWEEPS_PER_CYCLE: usize = 16;
}

/// GTH elimination.
pub mod gth {
    /// The size limit of the factors: 1.6 GB in `f64`.
    pub const MAX_FACTOR_ENTRIES: f64 = 2e8;
    /// The work limit: about a minute in `f64`.
    pub const MAX_MULTIPLY_ADDS: f64 = 1e11;
    /// The multiply-adds that take as long as zeroing an entry and reading it back.
    pub const MULTIPLY_ADDS_PER_FACTOR_ENTRY: f64 = 20.0;
    /// An estimate of the cost of extended-range arithmetic, relative to `f64`.
    pub const SCALED_FLOAT_SLOWDOWN: usize = 16;
    /// Smaller rates are flushed to zero, as subnormal numbers are slow.
    pub const FLUSH_THRESHOLD: f64 = 1e-290;
    /// A product of four entries of this size, the longest path through a tile, is not flushed.
    pub const MIN_SAFE_FACTOR_ENTRY: f64 = 1e-70;
    /// Flushing is harmless if every probability times its pivot is at least this.
    pub const MIN_ESCAPE_FLOW: f64 = 1e-250;
    /// Flushing is harmless if the expected hitting times of the last state sum to at most this.
    pub const MAX_HITTING_TIME: f64 = 1e100;
    /// A larger reciprocal shows that the pivot may have been clamped to `stationary::MIN_PROBABILITY`.
    pub const MAX_PIVOT_HOLDING_TIME: f64 = 1e199;
    /// With that bound on hitting times, a probability of this size is accurate in relative terms.
    pub const MIN_TRACKED_PROBABILITY: f64 = 1e-150;
    /// A subtree of up to this many states is one job.
    pub const MAX_JOB_STATES: usize = 1 << 14;
    /// The jobs that are in progress at one time.
    pub const JOBS_PER_BATCH: usize = 16;
    /// The multiply-adds of one job between two polls.
    pub const WORK_PER_TIME_SLICE: usize = 1 << 27;
    /// The prefetch distance of back substitution, in tiles.
    pub const TILE_PREFETCH_DISTANCE: usize = 64;
}
