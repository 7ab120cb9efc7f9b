//! The identifiers of a Kotlin, Groovy or Scala file.
//!
//! These languages quote in many ways, and their strings hold code. So every word counts, except on a line that is
//! plainly a comment.

use super::Extracted;

pub fn read(text: &str) -> Extracted<'_> {
    let mut file = Extracted { lines: text.lines().count() as u32, ..Extracted::default() };
    let lines = text.lines().map(str::trim).zip(1..);
    let code = lines.filter(|(line, _)| !["//", "/*", "* "].iter().any(|start| line.starts_with(start)));
    let (imports, others): (Vec<_>, Vec<_>) = code.partition(|(line, _)| line.starts_with("import "));
    if let Some(package) = others.iter().find_map(|(line, _)| line.strip_prefix("package ")) {
        file.outline.package =
            package.trim_start().split([' ', ';']).next().unwrap_or_default().replace('`', "").into();
    }
    for line in text.lines().filter(|line| !line.starts_with([' ', '\t', '/', '*'])) {
        let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        if words.any(|word| ["class", "object", "interface", "trait", "enum"].contains(&word)) {
            file.declared.extend(words.next().filter(|&word| word != "class").or_else(|| words.next()));
        }
    }
    for (line, number) in others.into_iter().chain(imports) {
        for word in line.split(|c: char| !c.is_alphanumeric() && c != '_') {
            if word.starts_with(|c: char| !c.is_numeric()) {
                file.identifiers.entry(word).or_insert(number);
            }
        }
    }
    file
}
