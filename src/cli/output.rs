//! The terminal: printing, and the progress bar.

use std::io::Write;
use std::process::ExitCode;
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};

use crate::api::words::harmless;
use crate::api::{Line, Printout};
use crate::progress::Progress;

/// Prints a line of a result.
macro_rules! say {
    ($($format:tt)*) => { $crate::cli::output::verbatim(&$crate::api::words::harmless(&format!($($format)*))) };
}

/// Prints a line to stderr.
macro_rules! note {
    ($($format:tt)*) => { $crate::cli::output::to_stderr(&$crate::api::words::harmless(&format!($($format)*))) };
}
pub(super) use {note, say};

/// Unwinds to `main` when stdout can take no more, so that the index's lock is released on the way.
pub struct OutputClosed(pub ExitCode);

pub fn verbatim(line: &str) {
    let Err(error) = writeln!(std::io::stdout(), "{line}") else { return };
    // The reader has what it wanted, as with `| head`.
    let code = if error.kind() == std::io::ErrorKind::BrokenPipe {
        ExitCode::SUCCESS
    } else {
        to_stderr(&format!("error: cannot write the output: {error}"));
        ExitCode::FAILURE
    };
    std::panic::resume_unwind(Box::new(OutputClosed(code)));
}

pub fn print(printout: &Printout) {
    for line in &printout.lines {
        match line {
            Line::Result(text) => verbatim(text),
            Line::Note(text) => to_stderr(text),
        }
    }
}

pub fn to_stderr(line: &str) {
    // There is nowhere left to report this failure.
    let _ = writeln!(std::io::stderr(), "{line}");
}

pub fn json(value: &impl serde::Serialize) {
    verbatim(&serde_json::to_string(value).expect("results are plain data"));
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
        let age = self.bar.elapsed();
        let due = self.next_report.load(Ordering::Relaxed);
        let next = (age + age.min(LONGEST_SILENCE)).as_millis() as u64;
        let is_our_turn = || self.next_report.compare_exchange(due, next, Ordering::Relaxed, Ordering::Relaxed).is_ok();
        if age.as_millis() as u64 >= due && is_our_turn() {
            let done = self.bar.position().max(1);
            let total = self.bar.length().unwrap_or_default();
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
        if !self.bar.is_hidden() {
            self.ticking.call_once(|| self.bar.enable_steady_tick(Duration::from_millis(100)));
        }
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
