//! Enums that files and flags know by name. A later version may store a name that this one lacks,
//! and that name is kept.

use std::collections::BTreeSet;

use super::per_process::PerProcess;

macro_rules! named_enum {
    ($(#[$doc:meta])* $type:ident { $($variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $type {
            $($variant,)*
            Other(&'static str),
        }

        impl $type {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Other(name) => name,
                }
            }

            pub fn named(name: &str) -> Self {
                let known = Self::ALL.iter().copied().find(|it| it.name() == name);
                known.unwrap_or_else(|| Self::Other($crate::names::keep(name)))
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.pad(self.name())
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.serialize_str(self.name())
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(from).map(|name| Self::named(&name))
            }
        }
    };
}

pub(crate) use named_enum;

/// Keeps one copy of each unknown name for the life of the process.
pub fn keep(name: &str) -> &'static str {
    static KEPT: PerProcess<BTreeSet<&'static str>> = PerProcess::new();
    let mut kept = KEPT.lock();
    let name = kept.get(name).copied().unwrap_or_else(|| name.to_owned().leak());
    kept.insert(name);
    name
}
