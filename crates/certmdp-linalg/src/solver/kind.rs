//! The list of solvers.

/// Identifies a [`LinearSolver`](super::LinearSolver).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinearSolverKind {
    /// [`Richardson`](super::Richardson).
    Richardson,
    /// [`GaussSeidel`](super::GaussSeidel).
    GaussSeidel,
    /// [`SkylineLu`](super::SkylineLu).
    SkylineLu,
    /// [`Gcr`](super::Gcr) with [`Amg`](super::Amg).
    GcrAmg,
    /// [`Gcr`](super::Gcr) with [`ThresholdLu`](super::ThresholdLu).
    GcrThresholdLu,
    /// [`Gcr`](super::Gcr) with [`Relaxation`](super::Relaxation), for matrix-free operators.
    GcrRelaxation,
    /// [`FunctionalGraphSolver`](super::FunctionalGraphSolver).
    FunctionalGraph,
    /// [`SparseLu`](super::SparseLu).
    SparseLu,
    /// [`DenseLu`](super::DenseLu).
    DenseLu,
}

impl LinearSolverKind {
    /// Whether it is a Krylov subspace method.
    pub fn is_krylov(self) -> bool {
        matches!(self, Self::GcrAmg | Self::GcrThresholdLu | Self::GcrRelaxation)
    }

    /// Whether it is a direct method.
    pub fn is_direct(self) -> bool {
        matches!(self, Self::SkylineLu | Self::FunctionalGraph | Self::SparseLu | Self::DenseLu)
    }

    /// The name that users see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Richardson => "Richardson iteration",
            Self::GaussSeidel => "Gauss-Seidel sweeps",
            Self::SkylineLu => "skyline LU",
            Self::GcrAmg => "GCR with multigrid",
            Self::GcrThresholdLu => "GCR with a threshold LU",
            Self::GcrRelaxation => "GCR with Gauss-Seidel sweeps",
            Self::FunctionalGraph => "functional graph traversal",
            Self::SparseLu => "sparse LU",
            Self::DenseLu => "dense LU",
        }
    }
}
