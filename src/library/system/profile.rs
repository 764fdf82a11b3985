//! The boards that socmem knows, from board/profiles.toml.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::{Chip, Span, span};
use crate::units::MIB;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub id: String,
    pub name: String,
    chip: String,
    models: Vec<String>,
    compatibles: Vec<String>,
    #[serde(default)]
    is_reference_design: bool,
    ddr_mib: u64,
    ddr_mhz: u32,
    ddr_bits: u32,
    sources: BTreeMap<String, String>,
}

static PROFILES: LazyLock<Vec<Profile>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        profile: Vec<Profile>,
    }
    let text = include_str!("../../../board/profiles.toml");
    toml::from_str::<File>(text).expect("a test parses board/profiles.toml").profile
});

pub fn profile_names() -> Vec<&'static str> {
    PROFILES.iter().map(|profile| profile.id.as_str()).collect()
}

/// Bytes per second: two transfers a clock.
pub fn ddr_peak(hz: f64, bits: u32) -> f64 {
    hz * 2.0 * f64::from(bits / 8)
}

impl Profile {
    pub fn named(id: &str) -> Option<&'static Self> {
        PROFILES.iter().find(|profile| profile.id == id)
    }

    /// The model decides first, since ports keep the `compatible` of the tree they began from.
    pub fn detect(model: &str, compatible: &[String]) -> Option<&'static Self> {
        let model = model.to_lowercase();
        let by_model = |profile: &&Self| {
            profile.models.iter().any(|part| model.contains(part))
                && profile.chip().fits(compatible)
        };
        let listed = |profile: &&Self| profile.compatibles.iter().any(|it| compatible.contains(it));
        PROFILES.iter().find(by_model).or_else(|| PROFILES.iter().find(listed))
    }

    pub fn chip(&self) -> &'static Chip {
        Chip::named(&self.chip).expect("a test looks up each profile's chip")
    }

    /// The board's DDR, where its tree's memory ends at `tree_end`. Past a smaller DDR's end the
    /// addresses wrap onto the kernel's RAM, and a DDR's size is a power of two.
    pub fn ddr(&self, tree_end: Option<u64>) -> Vec<Span> {
        let banks = &self.chip().ddr;
        let below = |end| span::total_size(&span::intersect(banks, &[Span { start: 0, end }]));
        let proven = tree_end.and_then(|end| below(end).checked_next_power_of_two());
        let most = proven.filter(|_| self.is_reference_design).unwrap_or(u64::MAX);
        span::first_bytes(banks, most.min(self.ddr_mib * MIB))
    }

    pub fn peak_bytes_per_s(&self) -> f64 {
        ddr_peak(f64::from(self.ddr_mhz) * 1e6, self.ddr_bits)
    }

    pub fn peak_source(&self) -> String {
        let Self { id, ddr_bits, ddr_mhz, sources, .. } = self;
        format!("profile {id}: {ddr_bits} bits at {ddr_mhz} MHz ({})", sources["clock"])
    }
}

impl Chip {
    /// For a record that has `host.board` but no `host.soc`.
    pub fn of_board(model: &str) -> Option<&'static Self> {
        Profile::detect(model, &[]).map(Profile::chip)
    }

    /// By the root's `compatible` or, if that names only a board or a family, by its profile.
    pub(super) fn detect(model: &str, compatible: &[String]) -> Option<&'static Self> {
        Self::listed_in(compatible)
            .or_else(|| Profile::detect(model, compatible).map(Profile::chip))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_figure_has_a_source() {
        for profile in PROFILES.iter() {
            assert!(profile.sources.keys().eq(["clock", "ddr", "tree"]), "{}", profile.id);
            let (chip, peak) = match profile.id.as_str() {
                "pynq-z2" => ("zynq-7000", 2.1e9),
                "zybo-z7" => ("zynq-7000", 4.264e9),
                "red-pitaya" => ("zynq-7000", 2.132e9),
                "kv260" => ("zynqmp", 19.2e9),
                "ultra96" => ("zynqmp", 4.264e9),
                _ => ("cyclone-v", 3.2e9),
            };
            assert_eq!((profile.chip().id.as_str(), profile.peak_bytes_per_s()), (chip, peak));
        }
    }

    #[test]
    fn ddr_that_outgrows_the_first_bank_goes_on_in_the_second() {
        let banks = Profile::named("kv260").unwrap().ddr(None);
        assert_eq!(banks, [0, 0x8_0000_0000].map(|start| Span::new(start, 2048 * MIB).unwrap()));
    }

    #[test]
    fn tells_chips_by_whole_strings() {
        for (model, compatible, id) in [
            ("Altera SOCFPGA Cyclone V", "altr,socfpga-cyclone5 altr,socfpga", Some("cyclone-v")),
            ("", "altr,socfpga-cyclone5-socdk altr,socfpga", Some("cyclone-v")),
            ("Terasic DE1-SoC", "altr,socfpga", Some("cyclone-v")),
            ("Our SoCKit", "altr,socfpga-arria10 altr,socfpga", Some("arria-10")),
            ("", "intel,socfpga-agilex5", Some("agilex-5")),
            ("", "intel,socfpga-agilex", Some("agilex-7")),
            ("", "altr,socfpga-agilex7m-socdk altr,socfpga-agilex7m", Some("agilex-7")),
            ("", "intel,n5x-socdk intel,socfpga-agilex", None),
            ("", "altr,socfpga-vt altr,socfpga", None),
            ("abb,socrates", "abb,socrates", None),
        ] {
            let strings: Vec<String> = compatible.split(' ').map(String::from).collect();
            assert_eq!(Chip::detect(model, &strings).map(|it| it.id.as_str()), id, "{compatible}");
        }
    }

    #[test]
    fn an_old_record_gets_its_chip_from_the_boards_name() {
        assert!(Chip::of_board("EBV SOCrates").unwrap().has_fix(crate::system::Fix::PatchedDriver));
        assert_eq!(Chip::of_board("Digilent Zybo Z7 board").unwrap().id, "zynq-7000");
        assert!(Chip::of_board("Digilent Zybo board").is_none());
    }

    #[test]
    fn tells_each_board_by_its_tree() {
        let generic = "altr,socfpga-cyclone5";
        for (model, compatible, id) in [
            ("EBV SOCrates", "ebv,socrates", Some("socrates-ii")),
            ("Our own port", "altr,socfpga-cyclone5-socdk", Some("cyclone-v-soc-dk")),
            ("Terasic SoCkit", generic, Some("sockit")),
            ("Terasic DE1-SoC", generic, Some("de1-soc")),
            ("Terasic DE10-Nano", "terasic,de0-atlas", Some("de10-nano")),
            ("Terasic DE-0(Atlas)", "terasic,de0-atlas", Some("de0-nano-soc")),
            ("Altera SOCFPGA Cyclone V", generic, None),
        ] {
            let found = Profile::detect(model, &[compatible.to_owned(), generic.to_owned()]);
            assert_eq!(found.map(|profile| profile.id.as_str()), id, "{model}");
        }
    }
}
