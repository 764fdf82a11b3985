//! Times and sizes as people write them, in whole numbers: a float cannot hold a 64-bit clock.

use super::error::Problem;

/// The value is the power of ten that turns the unit into nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Unit {
    Ns = 0,
    Us = 3,
    Ms = 6,
    S = 9,
}

impl Unit {
    pub fn named(word: &str) -> Option<Self> {
        let spellings: [(Self, &[&str]); 4] = [
            (Self::Ns, &["n", "nano"]),
            // The micro sign, mu in both cases, and what is left of a Latin-1 micro sign.
            (Self::Us, &["u", "micro", "\u{b5}", "\u{3bc}", "\u{39c}", "\u{fffd}"]),
            (Self::Ms, &["m", "milli"]),
            (Self::S, &[""]),
        ];
        let prefix = ["seconds", "second", "secs", "sec", "s"].into_iter().find_map(|ending| {
            let (prefix, rest) = word.split_at_checked(word.len().checked_sub(ending.len())?)?;
            rest.eq_ignore_ascii_case(ending).then_some(prefix)
        })?;
        let spelt = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(prefix));
        spellings.into_iter().find(|(_, names)| spelt(names)).map(|(unit, _)| unit)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Mark {
    Point,
    Comma,
}

impl Mark {
    fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

/// What a number's own marks say of the decimal mark.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Marks {
    None,
    Decimal(Mark),
    /// As in `1.234`, where this mark may set off decimals or thousands.
    InDoubt(Mark),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Time {
    /// With a mark in doubt taken for a thousands mark.
    ns: u64,
    /// The last digit's worth, as a power of ten.
    grain: i8,
    /// A program cut it to a few digits and an exponent.
    is_cut: bool,
    pub marks: Marks,
}

impl Time {
    /// A unit in the text overrides `unit`.
    pub fn parse(text: &str, unit: Option<Unit>) -> Result<Self, Problem> {
        let digits = text.trim_end_matches(|c: char| !c.is_ascii_digit());
        let not_a_time = || Problem::NotATime(text.into());
        let unit = match text[digits.len()..].trim_start() {
            "" => unit,
            word => Some(Unit::named(word).ok_or_else(not_a_time)?),
        };
        let unsigned = digits.trim_start_matches(['-', '\u{2212}']);
        let number = Number::parse(unsigned).ok_or_else(not_a_time)?;
        if unsigned.len() < digits.len() && number.mantissa > 0 {
            return Err(Problem::Negative(text.into()));
        }
        // Zero is the same in every unit.
        let unit = unit.or((number.mantissa == 0).then_some(Unit::Ns));
        let unit = unit.ok_or_else(|| Problem::NoUnit(text.into()))?;
        let grain = number.exponent + unit as i32;
        let ns = scaled(number.mantissa, grain).ok_or_else(|| Problem::TooLate(text.into()))?;
        // No profiling clock has thousandths of a nanosecond.
        let marks = match number.marks {
            Marks::InDoubt(mark) if unit == Unit::Ns => Marks::Decimal(mark.other()),
            marks => marks,
        };
        // A person writes `2e6`, and means it. Spreadsheets take to exponents from 1e11.
        let is_long = scaled(number.mantissa, number.exponent) >= Some(100_000_000_000);
        let is_cut = number.exponent > 0 && (number.mantissa >= 10_000 || is_long);
        Ok(Self { ns, grain: grain.clamp(0, 18) as i8, is_cut, marks })
    }

    /// Refuses a time whose lost digits could change its command's duration by over a tenth.
    pub fn check_digits(self, duration_ns: u64) -> Result<(), Problem> {
        match self.is_cut.then(|| self.grain_ns(Mark::Point)) {
            Some(grain_ns) if duration_ns / 10 < grain_ns => Err(Problem::DigitsLost(grain_ns)),
            _ => Ok(()),
        }
    }

    pub fn ns(self, decimal_mark: Mark) -> u64 {
        self.ns / self.divisor(decimal_mark)
    }

    /// How far rounding to the digits shown may have moved the time.
    pub fn grain_ns(self, decimal_mark: Mark) -> u64 {
        10u64.pow(self.grain as u32) / self.divisor(decimal_mark)
    }

    fn divisor(self, decimal_mark: Mark) -> u64 {
        if self.marks == Marks::InDoubt(decimal_mark) { 1000 } else { 1 }
    }
}

/// How many bytes `B`, `kB`, `MiB` or the like stands for.
pub fn bytes_in(unit: &str, is_always_binary: bool) -> Option<u32> {
    let unit = unit.to_ascii_lowercase();
    let prefix = ["bytes", "byte", "b"].into_iter().find_map(|ending| unit.strip_suffix(ending))?;
    let power = ["", "k", "m", "g"].iter().position(|&it| it == prefix.trim_end_matches('i'))?;
    let base: u32 = if is_always_binary || prefix.ends_with('i') { 1024 } else { 1000 };
    Some(base.pow(power as u32))
}

/// Bytes, with any mark in doubt taken for a thousands mark; and that mark. A unit in the text
/// overrides `unit`.
pub fn parse_size(text: &str, unit: u32) -> Option<(u64, Option<Mark>)> {
    let digits = text.trim_end_matches(|c: char| !c.is_ascii_digit());
    let unit = match text[digits.len()..].trim_start() {
        "" => unit,
        word => bytes_in(word, false)?,
    };
    let Number { mantissa, exponent, marks } = Number::parse(digits)?;
    let bytes = scaled(mantissa.checked_mul(unit.into())?, exponent)?;
    match marks {
        Marks::InDoubt(mark) if unit > 1 => Some((bytes, Some(mark))),
        // No byte has a fraction, so `1.5` has lost its unit.
        _ if unit == 1 && exponent < 0 && scaled(bytes.into(), -exponent)? as u128 != mantissa => {
            None
        }
        _ => Some((bytes, None)),
    }
}

/// For numbers that are no times, but show how their writer marks decimals.
pub fn marks_of(text: &str) -> Marks {
    Number::parse(text).map_or(Marks::None, |number| number.marks)
}

fn scaled(mantissa: u128, exponent: i32) -> Option<u64> {
    let factor = 10u128.checked_pow(exponent.unsigned_abs());
    let ns = match factor {
        _ if exponent >= 0 => mantissa.checked_mul(factor?)?,
        Some(divisor) => mantissa.checked_add(divisor / 2)? / divisor,
        None => 0,
    };
    ns.try_into().ok()
}

struct Number {
    mantissa: u128,
    exponent: i32,
    marks: Marks,
}

impl Number {
    fn parse(text: &str) -> Option<Self> {
        if let Ok(whole) = text.parse::<u64>() {
            return Some(Self { mantissa: whole.into(), exponent: 0, marks: Marks::None });
        }
        if let Some((digits, exponent)) = text.split_once(['e', 'E']) {
            let number = Self::marked(digits, '.').or_else(|| Self::marked(digits, ','))?;
            let exponent = number.exponent + i32::from(exponent.parse::<i16>().ok()?);
            return Some(Self { exponent, ..number });
        }
        let (number, marks) = match (Self::marked(text, '.'), Self::marked(text, ',')) {
            (Some(point), Some(comma)) if point.exponent < 0 => {
                (comma, Marks::InDoubt(Mark::Point))
            }
            (Some(point), Some(comma)) if comma.exponent < 0 => {
                (point, Marks::InDoubt(Mark::Comma))
            }
            (Some(either), Some(_)) => (either, Marks::None),
            (Some(point), None) => (point, Marks::Decimal(Mark::Point)),
            (None, comma) => (comma?, Marks::Decimal(Mark::Comma)),
        };
        Some(Self { marks, ..number })
    }

    fn marked(text: &str, decimal_mark: char) -> Option<Self> {
        let (whole, fraction) = text.split_once(decimal_mark).unwrap_or((text, ""));
        let all_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
        if text.is_empty() || !all_digits(fraction) || !(all_digits(whole) || is_grouped(whole)) {
            return None;
        }
        // Digits this far down are a float's noise, and would overflow the mantissa.
        let fraction = &fraction[..fraction.len().min(18)];
        let digits = whole.bytes().chain(fraction.bytes()).filter(u8::is_ascii_digit);
        let mantissa = digits.fold(0u128, |value, digit| {
            value.saturating_mul(10).saturating_add(u128::from(digit - b'0'))
        });
        Some(Self { mantissa, exponent: -(fraction.len() as i32), marks: Marks::None })
    }
}

/// `1,234,567` with any one thousands mark, or India's `12,34,567`.
fn is_grouped(whole: &str) -> bool {
    let is_mark = |&c: &char| c.is_whitespace() || ".,'\u{2019}_".contains(c);
    let Some(mark) = whole.chars().find(|c| !c.is_ascii_digit()).filter(is_mark) else {
        return false;
    };
    let last = whole.matches(mark).count();
    let fits = |(index, group): (usize, &str)| {
        let shortest = [1, 2, 3][usize::from(index > 0) + usize::from(index == last)];
        (shortest..=3).contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit())
    };
    !whole.starts_with('0') && whole.split(mark).enumerate().all(fits)
}
