//! Orders versions as Gradle does, and matches them against ranges.

use std::cmp::Ordering;

use itertools::{EitherOrBoth, Itertools};

/// In ascending order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Part<'v> {
    Dev,
    Word(&'v str),
    /// By its position in [`QUALIFIERS`].
    Qualifier(usize),
    Number(u64),
}

const QUALIFIERS: [&str; 6] = ["rc", "snapshot", "final", "ga", "release", "sp"];

/// `1.9 < 1.10-rc1 < 1.10 < 1.10.0`.
pub fn compare(one: &str, other: &str) -> Ordering {
    let extra = |part| if matches!(part, Part::Number(_)) { Ordering::Greater } else { Ordering::Less };
    for pair in parts(one).into_iter().zip_longest(parts(other)) {
        let order = match pair {
            EitherOrBoth::Both(one, other) => one.cmp(&other),
            EitherOrBoth::Left(part) => extra(part),
            EitherOrBoth::Right(part) => extra(part).reverse(),
        };
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

/// The order in which Gradle settles a conflict. What stands before a dash counts first, so `1.0-1` is below
/// `1.0.0-rc1`.
pub fn compare_in_conflict(one: &str, other: &str) -> Ordering {
    compare(base(one), base(other)).then_with(|| compare(one, other))
}

/// Up to the first separator that is not a dot, or the first place where digits meet letters.
fn base(version: &str) -> &str {
    let mut previous = '.';
    for (at, next) in version.char_indices() {
        let is_new_part = previous != '.' && next != '.' && previous.is_ascii_digit() != next.is_ascii_digit();
        if is_new_part || ['-', '_', '+'].contains(&next) {
            return &version[..at];
        }
        previous = next;
    }
    version
}

fn parts(version: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    for mut rest in version.split(['.', '-', '_', '+']) {
        while let Some(first) = rest.chars().next() {
            let end = rest.find(|next: char| next.is_ascii_digit() != first.is_ascii_digit()).unwrap_or(rest.len());
            parts.push(part(&rest[..end]));
            rest = &rest[end..];
        }
    }
    parts
}

fn part(text: &str) -> Part<'_> {
    if let Ok(number) = text.parse() {
        return Part::Number(number);
    }
    if text.eq_ignore_ascii_case("dev") {
        return Part::Dev;
    }
    QUALIFIERS.iter().position(|it| it.eq_ignore_ascii_case(text)).map_or(Part::Word(text), Part::Qualifier)
}

/// Not a range, a pattern, or something that only a running build could compute.
pub fn is_exact(version: &str) -> bool {
    !is_unknown(version) && !is_range(version) && !version.ends_with('+')
}

pub fn is_unknown(version: &str) -> bool {
    ["", "LATEST", "RELEASE"].contains(&version) || version.contains('$') || version.starts_with("latest.")
}

pub fn is_range(version: &str) -> bool {
    version.starts_with(['[', '(', ']'])
}

/// Whether `wanted`, which is not exact, allows a version. It may be `1.+`, `[1.2]` or `[1,2),[3,)`.
pub fn allows(wanted: &str, version: &str) -> bool {
    if is_unknown(wanted) {
        return true;
    }
    if let Some(prefix) = wanted.strip_suffix('+') {
        return version.starts_with(prefix);
    }
    let intervals = pattern!(r"([\[(\]])([^,\[\]()]*)(?:,([^,\[\]()]*))?([\])\[])");
    intervals.captures_iter(wanted).any(|interval| {
        let lower = interval[2].trim();
        let upper = interval.get(3).map_or(lower, |upper| upper.as_str().trim());
        let to = |bound| compare(without_zeros(version), without_zeros(bound));
        let is_above = lower.is_empty() || to(lower).is_gt() || to(lower).is_eq() && &interval[1] == "[";
        let is_below = upper.is_empty() || to(upper).is_lt() || to(upper).is_eq() && &interval[4] == "]";
        is_above && is_below
    })
}

/// As a bound, `2` is `2.0.0`.
fn without_zeros(version: &str) -> &str {
    version.trim_end_matches(".0")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conflicts_are_settled_in_gradles_order() {
        let ascending = "1.0.Final 1.0-dev 1.0-alpha 1.0-beta2 1.0-beta10 1.0-RC1 1.0-SNAPSHOT 1.0-sp 1.0 1.0-1 \
                         1.0.0-rc1 1.0.0 1.9 1.10 32.1-android 32.1-jre";
        for [lower, higher] in ascending.split(' ').array_combinations() {
            assert!(compare_in_conflict(lower, higher).is_lt(), "{lower} < {higher}");
        }
    }

    #[test]
    fn ranges_and_prefixes_allow_versions() {
        for (wanted, expected) in [
            ("[1,2)", "1.0 1.10"),
            ("(1.0, 2.0]", "1.10 2.0"),
            ("]1.0,3[", "1.10 2.0"),
            ("(,1],[3,)", "1.0 3"),
            ("[2.0]", "2.0"),
            ("1.+", "1.0 1.10"),
        ] {
            assert_eq!(["1.0", "1.10", "2.0", "3"].iter().filter(|it| allows(wanted, it)).join(" "), expected);
        }
    }
}
