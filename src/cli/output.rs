//! The terminal: printing, plain words for numbers, and the progress bar.

use std::io::Write;
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use indicatif::{HumanBytes, HumanCount, HumanDuration, ProgressBar, ProgressStyle};

use crate::progress::Progress;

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

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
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

/// Without a terminal, a stage first reports after this long, and then each time its age has doubled.
const FIRST_REPORT: Duration = Duration::from_secs(10);
const LONGEST_SILENCE: Duration = Duration::from_secs(300);

/// On a terminal, a bar that is cleared when dropped. Elsewhere, a line now and then for a slow stage.
pub struct Bar {
    bar: ProgressBar,
    ticking: Once,
    /// The stage's age at its next report, in milliseconds.
    next_report: AtomicU64,
    logs_losses: bool,
}

impl Bar {
    pub fn new() -> Self {
        Self { bar: ProgressBar::no_length(), ticking: Once::new(), next_report: AtomicU64::new(0), logs_losses: false }
    }

    /// Also prints a line for each epoch of training.
    pub fn with_losses() -> Self {
        let mut bar = Self::new();
        bar.logs_losses = true;
        bar
    }

    fn report(&self) {
        let (age, due) = (self.bar.elapsed(), self.next_report.load(Ordering::Relaxed));
        let next = (age + age.min(LONGEST_SILENCE)).as_millis() as u64;
        let is_our_turn = || self.next_report.compare_exchange(due, next, Ordering::Relaxed, Ordering::Relaxed).is_ok();
        if age.as_millis() as u64 >= due && is_our_turn() {
            let (done, total) = (self.bar.position().max(1), self.bar.length().unwrap_or_default());
            let left = HumanDuration(age.mul_f64(total.saturating_sub(done) as f64 / done as f64));
            note!("{}: {} of {}, about {left} left", self.bar.message(), HumanCount(done), HumanCount(total));
        }
    }
}

impl Progress for Bar {
    fn begin(&self, stage: &str, total: usize) {
        let template = match total {
            0 => "{spinner} {msg}",
            _ => "{spinner} {msg:22} {bar:32} {human_pos}/{human_len}, {eta} left{prefix}",
        };
        self.bar.set_style(ProgressStyle::with_template(template).expect("a valid template"));
        self.bar.reset();
        self.bar.set_length(total as u64);
        self.bar.set_message(harmless(stage));
        self.bar.set_prefix("");
        self.next_report.store(FIRST_REPORT.as_millis() as u64, Ordering::Relaxed);
        self.ticking
            .call_once(|| _ = (!self.bar.is_hidden()).then(|| self.bar.enable_steady_tick(Duration::from_millis(100))));
    }

    fn advance(&self, done: usize) {
        self.bar.inc(done as u64);
        if self.bar.is_hidden() {
            self.report();
        }
    }

    fn loss(&self, loss: f32) {
        self.bar.set_prefix(format!(", loss {loss:.4}"));
        if self.logs_losses {
            // The bar is locked while it is suspended.
            let stage = self.bar.message();
            self.bar.suspend(|| note!("{stage}: loss {loss:.4}"));
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
