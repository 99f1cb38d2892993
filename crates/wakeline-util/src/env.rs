//! Settings from the environment. A blank variable counts as unset, and space around a value is
//! ignored.

use std::fmt::Display;
use std::str::FromStr;
use std::{env, io};

const ON: [&str; 6] = ["1", "true", "on", "yes", "y", "enabled"];
const OFF: [&str; 6] = ["0", "false", "off", "no", "n", "disabled"];

/// The value of a variable. An error names the variable and quotes its value.
pub fn parse<T: FromStr<Err: Display>>(name: &str) -> io::Result<Option<T>> {
    let value = env::var_os(name).unwrap_or_default();
    let value = value.to_string_lossy();
    let parsed = Some(value.trim())
        .filter(|value| !value.is_empty())
        .map(str::parse)
        .transpose();
    parsed.map_err(|error| {
        let message = format!("{name}={value:?}: {error}");
        io::Error::new(io::ErrorKind::InvalidInput, message)
    })
}

/// Whether a variable is on or off, in any usual spelling and any case. An error lists them.
pub fn switch(name: &str) -> io::Result<Option<bool>> {
    Ok(parse(name)?.map(|Switch(is_on)| is_on))
}

#[derive(Debug, PartialEq)]
struct Switch(bool);

impl FromStr for Switch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        if is_among(&ON) || is_among(&OFF) {
            return Ok(Self(is_among(&ON)));
        }
        let (on, off) = (ON.join(", "), OFF.join(", "));
        Err(format!("expected one of {on}, or one of {off}"))
    }
}

#[cfg(all(test, not(wakeline_loom)))]
mod tests {
    use super::Switch;

    #[test]
    fn a_switch_takes_the_usual_spellings_in_any_case() {
        for text in ["1", "true", "True", "ON", "yes", "Y"] {
            assert_eq!(text.parse(), Ok(Switch(true)), "{text}");
        }
        for text in ["0", "FALSE", "Off", "no", "n"] {
            assert_eq!(text.parse(), Ok(Switch(false)), "{text}");
        }
        let error = "maybe".parse::<Switch>().unwrap_err();
        assert!(error.contains("true, on, yes") && error.contains("false, off, no"));
    }
}
