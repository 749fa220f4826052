//! Why a shader gave no program.

/// Why a shader gave no program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Error {
    /// It is wrong or past a limit, for this cause.
    #[error("{0}")]
    Failed(String),
    /// It needs this stage or feature, which is outside what the harness models.
    #[error("not supported: {0}")]
    Skipped(String),
}

impl Error {
    pub fn failed(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }

    pub fn skipped(feature: impl ToString) -> Self {
        Self::Skipped(feature.to_string())
    }

    /// The same, with `place` before the cause of a failure.
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        match self {
            Self::Failed(cause) => Self::Failed(format!("{place}: {cause}")),
            skipped => skipped,
        }
    }
}

impl From<rabench_mali_ir::ssa::TooLarge> for Error {
    fn from(cause: rabench_mali_ir::ssa::TooLarge) -> Self {
        Self::failed(cause)
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns a failure with this cause unless `$holds`.
macro_rules! ensure {
    ($holds:expr, $($cause:tt)*) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::Error::Failed(format!($($cause)*)));
        }
    };
}
pub(super) use ensure;
