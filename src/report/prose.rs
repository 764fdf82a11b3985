//! Sentences and lists.

/// Names that stay in lower case at the start of a sentence.
const NAMES: [&str; 4] = ["memcpy", "memfd", "socmem", "dmesg"];

/// `a`, `a and b`, `a, b and c`.
pub fn list(items: &[String]) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

/// A clause with a capital and a full stop. A name or a path at its start stays as it is.
pub fn sentence(clause: &str) -> String {
    let mut sentence = clause.to_owned();
    let first = clause.split([' ', ',', ':', '\'']).next().unwrap_or_default();
    let is_word = first == "zero-copy" || first.bytes().all(|byte| byte.is_ascii_lowercase());
    if let Some(initial) = sentence.get_mut(..1).filter(|_| is_word && !NAMES.contains(&first)) {
        initial.make_ascii_uppercase();
    }
    let is_to_paste = clause.lines().last().is_none_or(|line| line.starts_with("  "));
    if !is_to_paste && !clause.ends_with(['.', '?', ':']) {
        sentence.push('.');
    }
    sentence
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_keeps_names_and_lines_to_paste_as_they_are() {
        for (clause, expected) in [
            ("the pool is small", "The pool is small."),
            ("memcpy is faster.", "memcpy is faster."),
            ("u-dma-buf is not loaded", "u-dma-buf is not loaded."),
            ("add this:\n  scratch = true", "Add this:\n  scratch = true"),
            ("", ""),
        ] {
            assert_eq!(sentence(clause), expected);
        }
    }
}
