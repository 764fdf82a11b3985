//! What a region is opened for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Overwrites it: needs `scratch`, and that no other process maps it.
    Benchmark,
    /// The user's own program, which may share it with whoever does not lock it.
    Program,
    /// Takes no lock and needs none, and cannot write.
    Reading,
}

impl Purpose {
    pub fn of_run(read_only: bool) -> Self {
        if read_only { Self::Reading } else { Self::Benchmark }
    }
}
