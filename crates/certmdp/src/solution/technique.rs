//! The structured form of what a solution's `reason` describes.

use certmdp_linalg::solver::LinearSolverKind;

/// A linear solver or another step that a solve may select. Which ones it selects can change between releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Technique {
    /// Richardson iteration: repeated backups under a fixed policy.
    Richardson,
    /// Gauss-Seidel sweeps under a fixed policy.
    GaussSeidel,
    /// LU factorisation within the envelope of the matrix.
    SkylineLu,
    /// GCR, preconditioned by algebraic multigrid.
    GcrAmg,
    /// GCR, preconditioned by an LU factorisation of the large entries.
    GcrThresholdLu,
    /// GCR, preconditioned by Gauss-Seidel sweeps over generated rows.
    GcrRelaxation,
    /// The exact evaluation of a policy with deterministic transitions.
    FunctionalGraph,
    /// Sparse LU factorisation.
    SparseLu,
    /// Dense LU factorisation.
    DenseLu,
    /// An initial Gauss-Seidel backup in reverse topological order.
    TopologicalSweep,
    /// A copy of the model in which the states are reordered for locality.
    Reordering,
    /// Upper bounds on a total from a model in which states of nearly equal value are merged.
    ValueAggregation,
    /// An interior-point solve of the linear program that converged.
    InteriorPoint,
}

const NAMES: [(Technique, &str); 13] = [
    (Technique::Richardson, "richardson"),
    (Technique::GaussSeidel, "gauss-seidel"),
    (Technique::SkylineLu, "skyline-lu"),
    (Technique::GcrAmg, "gcr-amg"),
    (Technique::GcrThresholdLu, "gcr-threshold-lu"),
    (Technique::GcrRelaxation, "gcr-relaxation"),
    (Technique::FunctionalGraph, "functional-graph"),
    (Technique::SparseLu, "sparse-lu"),
    (Technique::DenseLu, "dense-lu"),
    (Technique::TopologicalSweep, "topological-sweep"),
    (Technique::Reordering, "reordering"),
    (Technique::ValueAggregation, "value-aggregation"),
    (Technique::InteriorPoint, "interior-point"),
];

impl Technique {
    /// The name in saved solutions and in Python, such as "gcr-amg".
    pub fn name(self) -> &'static str {
        NAMES.iter().find(|&&(technique, _)| technique == self).map_or("", |&(_, name)| name)
    }

    /// The inverse of [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        NAMES.iter().find(|&&(_, known)| known == name).map(|&(technique, _)| technique)
    }

    pub(crate) fn from_linear_solver(kind: LinearSolverKind) -> Self {
        match kind {
            LinearSolverKind::Richardson => Self::Richardson,
            LinearSolverKind::GaussSeidel => Self::GaussSeidel,
            LinearSolverKind::SkylineLu => Self::SkylineLu,
            LinearSolverKind::GcrAmg => Self::GcrAmg,
            LinearSolverKind::GcrThresholdLu => Self::GcrThresholdLu,
            LinearSolverKind::GcrRelaxation => Self::GcrRelaxation,
            LinearSolverKind::FunctionalGraph => Self::FunctionalGraph,
            LinearSolverKind::SparseLu => Self::SparseLu,
            LinearSolverKind::DenseLu => Self::DenseLu,
        }
    }
}
