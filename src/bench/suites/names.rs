//! A suite's cases and methods, as types.
//!
//! A record keeps them as text, so that one from a later version still opens. Rules ask by type,
//! so that a misspelt name does not compile.

use crate::bench::record::CaseKey;

/// A case or a method of one suite.
pub trait Name: Copy + PartialEq + 'static {
    const SUITE: &'static str;
    const ALL: &'static [Self];

    fn text(self) -> &'static str;
    fn field(key: &CaseKey) -> &str;
}

/// What `names!` declares, in the order that reports show it.
pub struct Names {
    pub suite: &'static str,
    pub cases: &'static [&'static str],
    pub methods: &'static [&'static str],
}

impl CaseKey {
    /// `None` for another suite's key, and for a name that this version does not know.
    pub fn get<N: Name>(&self) -> Option<N> {
        N::ALL.iter().copied().find(|&name| self.is(name))
    }

    pub fn is<N: Name>(&self, name: N) -> bool {
        self.suite == N::SUITE && N::field(self) == name.text()
    }

    pub fn is_in(&self, names: &Names) -> bool {
        self.suite == names.suite
    }

    pub(super) fn planned<N: Name>(&self) -> N {
        self.get().expect("a suite is given only the keys that it made")
    }
}

/// Declares a suite's `NAMES`, and its enums `Case` and `Method`.
macro_rules! names {
    (suite $suite:literal, cases $cases:tt, methods $methods:tt) => {
        names!(@one $suite, Case, case, $cases);
        names!(@one $suite, Method, method, $methods);
        pub const NAMES: $crate::bench::suites::names::Names =
            $crate::bench::suites::names::Names { suite: $suite, cases: Case::TEXTS, methods: Method::TEXTS };
    };
    (@one $suite:literal, $type:ident, $field:ident, { $($(#[$doc:meta])* $name:ident = $text:literal),* $(,)? }) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum $type {
            $($(#[$doc])* $name,)*
        }

        impl $type {
            const TEXTS: &[&str] = &[$($text),*];
        }

        impl $crate::bench::suites::names::Name for $type {
            const SUITE: &str = $suite;
            const ALL: &[Self] = &[$(Self::$name),*];

            fn text(self) -> &'static str {
                Self::TEXTS[self as usize]
            }

            fn field(key: &$crate::bench::record::CaseKey) -> &str {
                &key.$field
            }
        }
    };
}

pub(super) use names;
