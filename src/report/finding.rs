//! What socmem concludes from a run, a trace or a system.

use serde::{Deserialize, Serialize};

use crate::names::named_enum;

named_enum! {
    /// Of findings that are equally severe, a report gives the earlier first.
    Id {
        // Those that a run's results give, causes before their effects.
        NeedUnmet = "need-unmet",
        NeedMet = "need-met",
        ZeroCopy = "zero-copy",
        DriverVersion = "driver-version",
        UncachedMapping = "uncached-mapping",
        WriteCombinedMapping = "write-combined-mapping",
        MemcpyFaults = "memcpy-faults",
        TwoBanks = "two-banks",
        BlockingEnqueue = "blocking-enqueue",
        CpuBoundTransfer = "cpu-bound-transfer",
        TransferDominates = "transfer-dominates",
        EventsUnusable = "events-unusable",
        ClocksDisagree = "clocks-disagree",
        AboveCeiling = "above-ceiling",
        BestPath = "best-path",
        Contention = "contention",
        NoOverlap = "no-overlap",
        LocalMemory = "local-memory",
        ChannelStall = "channel-stall",
        ColdFirstTransfer = "cold-first-transfer",
        TooShort = "too-short",
        Noisy = "noisy",
        // Those on the set-up, which a run can give too.
        RangeInSystemRam = "range-in-system-ram",
        RangeNotNoMap = "range-not-no-map",
        RangeInUse = "range-in-use",
        RegionUnusable = "region-unusable",
        BridgeDisabled = "bridge-disabled",
        ProbeFailed = "probe-failed",
        CmaTooSmall = "cma-too-small",
        FpgaNotConfigured = "fpga-not-configured",
        DriverMissing = "driver-missing",
        RuntimeMissing = "runtime-missing",
        DeviceBusy = "device-busy",
        CpuGovernor = "cpu-governor",
        MemoryLayout = "memory-layout",
        // Those that only `doctor` gives.
        RegionUnchecked = "region-unchecked",
        PoolOutsideDdr = "pool-outside-ddr",
        PoolMisaligned = "pool-misaligned",
        PoolNoMap = "pool-no-map",
        Registers = "registers",
        SdramPortsInReset = "sdram-ports-in-reset",
        ViewUnavailable = "view-unavailable",
        ImageMissing = "image-missing",
        Unreadable = "unreadable",
        // Those that only a trace gives.
        SlowTransfer = "slow-transfer",
        HostIdle = "host-idle",
        AlignmentFault = "alignment-fault",
        BusError = "bus-error",
        MissingSync = "missing-sync",
        FailedCalls = "failed-calls",
        SmallTransfers = "small-transfers",
    }
}

impl Id {
    pub fn is_from_results(self) -> bool {
        self <= Self::Noisy
    }

    pub fn of_a_run() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|&id| id <= Self::MemoryLayout)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub id: Id,
    pub severity: Severity,
    #[serde(default)]
    pub summary: String,
    #[serde(default)]
    pub evidence: String,
    /// Prose. Lines indented by two spaces are to be pasted, so reports do not wrap them.
    #[serde(default)]
    pub remedy: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reference_defines_every_finding_once() {
        let page = include_str!("../../docs/reference.md");
        let section = page.split("\n## ").find(|it| it.starts_with("Findings")).unwrap();
        let terms = section.lines().filter_map(|line| line.strip_prefix("- ")?.split_once(':'));
        let names = terms.flat_map(|(names, _)| names.split(", "));
        let mut defined = Vec::from_iter(names.map(|it| Id::named(it.trim_matches('`'))));
        defined.sort();
        assert_eq!(defined, Id::ALL);
    }

    #[test]
    fn a_later_versions_id_is_kept() {
        let id: Id = serde_json::from_str(r#""from-the-future""#).unwrap();
        assert_eq!(serde_json::to_string(&id).unwrap(), r#""from-the-future""#);
    }
}
