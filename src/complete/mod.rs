//! Completion: what surrounds a cursor, and the rankers that order what may be written there.
//!
//! The default ranker compares the cursor's [`context`] with those of earlier call sites, in the buffer
//! and in the project's [`sites`], and hands the [`features`] of each candidate to a small [`model`].
//! A second network then [`merge`]s the best calls with the variables, fields and types.
//! Contexts come from a lexer rather than from the parser, so they can be read from any unfinished text.

pub mod arguments;
pub mod buffer;
mod closing;
pub mod context;
pub mod features;
pub mod merge;
pub mod model;
pub mod ngram;
pub mod paragraph;
pub mod prior;
pub mod sites;
pub mod types;

/// Whether a typed prefix selects a name: its start in any case, or the starts of its humps, as `gSN` does `getSimpleName`.
pub fn matches_prefix(name: &str, prefix: &str) -> bool {
    let starts_with =
        |text: &str, start: &str| text.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start));
    if !starts_with(name, &prefix[..prefix.ceil_char_boundary(1)]) && !name.starts_with(['_', '$']) {
        return false;
    }
    let mut humps = crate::embed::words::subtokens(name);
    let mut typed = prefix.char_indices().filter(|&(at, c)| at == 0 || c.is_uppercase()).map(|(at, _)| at).peekable();
    let mut pieces = std::iter::from_fn(|| Some(&prefix[typed.next()?..typed.peek().copied().unwrap_or(prefix.len())]));
    starts_with(name, prefix)
        || pieces.next().zip(humps.next()).is_some_and(|(piece, hump)| starts_with(hump, piece))
            && pieces.all(|piece| humps.any(|hump| starts_with(hump, piece)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn prefixes_match_starts_and_humps() {
        let matching =
            ["", "GETs", "gSN", "getNa", "gN", "sN", "gNS", "é"].map(|it| super::matches_prefix("getSimpleName", it));
        assert_eq!(matching, [true, true, true, true, true, false, false, false]);
    }
}
