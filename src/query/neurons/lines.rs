//! The lines of a method that made a neuron fire or a tag match. They are worked out from its source when asked for.

use crate::java::Extractor;
use crate::java::structure::Spelled;

/// `find` counts from 0 at the method's first line, and the result has the file's line numbers.
pub fn in_method(source: &str, start_line: i32, find: impl FnOnce(&Spelled) -> Vec<u32>) -> Vec<i32> {
    let lines = Extractor::for_text().extract_member(source, |method| find(&Spelled::read(method.syntax)));
    lines.into_iter().flatten().map(|line| start_line + line as i32).collect()
}
