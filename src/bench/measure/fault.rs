//! Why a case has no rate.

use serde::{Deserialize, Serialize};

use crate::bench::measure::pattern::Mismatch;
use crate::bench::record::{CaseKey, CaseResult};
use crate::memory::{Error, ErrorKind};
use crate::opencl::{ClError, KernelError};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fault {
    /// This machine cannot run the case. The reason gives the fix.
    Skip(String),
    /// The case should have worked.
    Fail(String),
}

impl Fault {
    pub fn reason(&self) -> &str {
        let (Self::Skip(reason) | Self::Fail(reason)) = self;
        reason
    }

    pub fn result(&self, key: CaseKey) -> CaseResult {
        match self {
            Self::Skip(reason) => CaseResult::skipped(key, reason),
            Self::Fail(reason) => CaseResult::failed(key, reason),
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::OutOfMemory | ErrorKind::Busy => Self::Skip(error.to_string()),
            _ => Self::Fail(error.to_string()),
        }
    }
}

impl From<ClError> for Fault {
    fn from(error: ClError) -> Self {
        Error::opencl(error).into()
    }
}

impl From<KernelError> for Fault {
    fn from(error: KernelError) -> Self {
        match error {
            KernelError::Compile(..) => Self::Fail(error.to_string()),
            _ => Self::Skip(error.to_string()),
        }
    }
}

impl From<Mismatch> for Fault {
    fn from(mismatch: Mismatch) -> Self {
        Self::Fail(mismatch.to_string())
    }
}
