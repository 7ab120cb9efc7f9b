//! The terminal: printing, plain words for numbers, and the progress bar.

use std::io::Write;
use std::sync::Once;
use std::time::Duration;

use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressStyle};

use crate::index::Progress;

/// Prints a line of a result.
macro_rules! say {
    ($($format:tt)*) => { $crate::cli::output::verbatim(&$crate::cli::output::harmless(&format!($($format)*))) };
}

/// Prints a line to stderr.
macro_rules! note {
    ($($format:tt)*) => { $crate::cli::output::to_stderr(&$crate::cli::output::harmless(&format!($($format)*))) };
}
pub(super) use {note, say};

pub fn verbatim(line: &str) {
    if let Err(error) = writeln!(std::io::stdout(), "{line}") {
        // The reader has what it wanted, as with `| head`.
        let is_closed = error.kind() == std::io::ErrorKind::BrokenPipe;
        if !is_closed {
            to_stderr(&format!("error: cannot write the output: {error}"));
        }
        std::process::exit(i32::from(!is_closed));
    }
}

pub fn to_stderr(line: &str) {
    // There is nowhere left to report this failure.
    let _ = writeln!(std::io::stderr(), "{line}");
}

pub fn json(value: &impl serde::Serialize) {
    verbatim(&serde_json::to_string(value).expect("results are plain data"));
}

/// Paths, source and commit messages may hold escape sequences, which a terminal would obey.
pub fn harmless(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{FFFD}")
}

/// `1 file`, `1,204 files`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    let ending = if number == 1 {
        ""
    } else if noun.ends_with('s') {
        "es"
    } else {
        "s"
    };
    format!("{} {noun}{ending}", HumanCount(number))
}

pub fn bytes(number: u64) -> String {
    HumanBytes(number).to_string()
}

pub fn short_commit(commit: &str) -> &str {
    commit.get(..10).unwrap_or(commit)
}

/// Quotes a word for a POSIX shell, if it needs it.
pub fn shell_word(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-./:=,@+".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// Shown only on a terminal, and cleared when dropped.
pub struct Bar {
    bar: ProgressBar,
    ticking: Once,
}

impl Bar {
    pub fn new() -> Self {
        Self { bar: ProgressBar::no_length(), ticking: Once::new() }
    }
}

impl Progress for Bar {
    fn begin(&self, stage: &'static str, total: usize) {
        let template = if total == 0 {
            "{spinner} {msg}"
        } else {
            "{spinner} {msg:22} {bar:32} {human_pos}/{human_len}, {eta} left"
        };
        self.bar.set_style(ProgressStyle::with_template(template).expect("a valid template"));
        self.bar.reset();
        self.bar.set_length(total as u64);
        self.bar.set_message(stage);
        self.ticking
            .call_once(|| _ = (!self.bar.is_hidden()).then(|| self.bar.enable_steady_tick(Duration::from_millis(100))));
    }

    fn advance(&self, done: usize) {
        self.bar.inc(done as u64);
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
