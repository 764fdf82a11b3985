//! What a run may be called. A label stands wherever an id does, so it must look like nothing
//! else that can stand there.

/// In characters.
const LONGEST_LABEL: usize = 100;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum LabelError {
    #[error("a label cannot be empty")]
    Empty,
    #[error("a label has at most {LONGEST_LABEL} characters, not {0}")]
    TooLong(usize),
    #[error("a label cannot have a control character, such as the {0:?} in this one")]
    Control(char),
    #[error("the label {0:?} looks like a run's id; put a letter in it, as in build-7")]
    LikeAnId(String),
    #[error("{0:?} cannot be a label, since latest and previous already name the newest two runs")]
    Reserved(String),
    #[error("{0:?} cannot be a label, since a name that ends in .json is taken for a file")]
    LikeAFile(String),
}

pub fn check_label(label: &str) -> Result<(), LabelError> {
    let (length, word) = (label.chars().count(), label.trim());
    let digits = word.strip_prefix(['+', '-', '#']).unwrap_or(word);
    if word.is_empty() {
        Err(LabelError::Empty)
    } else if length > LONGEST_LABEL {
        Err(LabelError::TooLong(length))
    } else if let Some(control) = label.chars().find(|it| it.is_control()) {
        Err(LabelError::Control(control))
    } else if !digits.is_empty() && digits.bytes().all(|it| it.is_ascii_digit()) {
        Err(LabelError::LikeAnId(label.to_owned()))
    } else if ["latest", "previous"].iter().any(|it| word.eq_ignore_ascii_case(it)) {
        Err(LabelError::Reserved(label.to_owned()))
    } else if word.ends_with(".json") {
        Err(LabelError::LikeAFile(label.to_owned()))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_any_short_line_of_text() {
        let longest = "\u{e4}".repeat(LONGEST_LABEL);
        for label in ["baseline", "6.12", "2026-03-01", "fix/dma <b> \"=1+1\"", "-", &longest] {
            assert_eq!(check_label(label), Ok(()), "{label}");
        }
    }

    #[test]
    fn a_refused_label_names_the_cause() {
        for (label, cause) in [
            (" ", "empty"),
            (&"x".repeat(LONGEST_LABEL + 1), "at most 100 characters, not 101"),
            ("two\nlines", "'\\n'"),
            ("\x1b[31m", "control character"),
            ("7", "id"),
            (" +007", "id"),
            ("99999999999999999999999", "id"),
            ("Latest", "newest two runs"),
            ("previous", "newest two runs"),
            ("run.json", "file"),
        ] {
            let message = check_label(label).unwrap_err().to_string();
            assert!(message.contains(cause) && !message.contains(char::is_control), "{message}");
        }
    }
}
