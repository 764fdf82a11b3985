//! Values that people write either as a number or as text with a unit.

use std::fmt;
use std::num::NonZeroUsize;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serializer};

use super::Region;
use crate::units;

/// Hands a number or a string to `parse` as text, so that both spellings have one parser.
fn number_or_text<'de, D: Deserializer<'de>, T, E: fmt::Display>(
    input: D,
    parse: fn(&str) -> Result<T, E>,
) -> Result<T, D::Error> {
    struct AsText;

    impl Visitor<'_> for AsText {
        type Value = String;

        fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
            out.write_str("a number, or text in quotes")
        }

        fn visit_str<E: Error>(self, text: &str) -> Result<String, E> {
            Ok(text.to_owned())
        }

        fn visit_i64<E: Error>(self, number: i64) -> Result<String, E> {
            Ok(number.to_string())
        }

        fn visit_u64<E: Error>(self, number: u64) -> Result<String, E> {
            Ok(number.to_string())
        }

        fn visit_f64<E: Error>(self, number: f64) -> Result<String, E> {
            Ok(number.to_string())
        }
    }

    parse(&input.deserialize_any(AsText)?).map_err(Error::custom)
}

pub fn run_count<'de, D: Deserializer<'de>>(input: D) -> Result<NonZeroUsize, D::Error> {
    number_or_text(input, |text| {
        text.trim().parse().map_err(|_| format!("{text:?} is not a count of runs; give 1 or more"))
    })
}

/// A list of regions, with the fix for the commonest slip: single brackets.
pub fn regions<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Region>, D::Error> {
    struct List;

    impl<'de> Visitor<'de> for List {
        type Value = Vec<Region>;

        fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
            out.write_str("[[region]] tables")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Vec<Region>, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(list))
        }

        fn visit_map<A: MapAccess<'de>>(self, _: A) -> Result<Vec<Region>, A::Error> {
            Err(Error::custom("start each region with [[region]], in double brackets"))
        }
    }

    input.deserialize_any(List)
}

pub mod address {
    use super::{Deserializer, Serializer, number_or_text, units};

    pub fn serialize<S: Serializer>(address: &u64, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&format!("{address:#x}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
        number_or_text(input, units::parse_address)
    }
}

pub mod map {
    use serde::Serialize;

    use super::{Deserializer, Serializer, number_or_text};

    pub fn serialize<S: Serializer>(index: &Option<u32>, out: S) -> Result<S::Ok, S::Error> {
        index.serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u32>, D::Error> {
        number_or_text(input, |text| {
            let wrong = |_| format!("{text:?} is not the number of a UIO map; the first is 0");
            text.trim().parse().map(Some).map_err(wrong)
        })
    }
}

pub mod size {
    use serde::Serialize;

    use super::{Deserializer, Serializer, number_or_text, units};

    pub fn serialize<S: Serializer>(size: &Option<u64>, out: S) -> Result<S::Ok, S::Error> {
        let exact = |bytes| match units::size(bytes) {
            rounded if rounded.contains('.') => format!("{bytes:#x}"),
            whole => whole,
        };
        size.map(exact).serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
        number_or_text(input, units::parse_size).map(Some)
    }
}

pub mod rate {
    use serde::Serialize;

    use super::{Deserializer, Serializer, number_or_text, units};

    pub fn serialize<S: Serializer>(rate: &Option<f64>, out: S) -> Result<S::Ok, S::Error> {
        rate.map(|bytes_per_s| format!("{} MB/s", bytes_per_s / 1e6)).serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
        number_or_text(input, units::parse_rate).map(Some)
    }
}
