//! Types by the start of their simple names.

use crate::facts::Text;
use crate::resolve::simple_name;

/// Binary names, each with where its simple name starts, in the order of that name's first letter.
#[derive(Default)]
pub struct TypeList(Vec<(u8, u32, Text)>);

fn initial(name: &str) -> u8 {
    name.bytes().next().unwrap_or_default().to_ascii_lowercase()
}

impl TypeList {
    pub fn new(binary_names: impl IntoIterator<Item = Text>) -> Self {
        let entry = |name: Text| (initial(simple_name(&name)), (name.len() - simple_name(&name).len()) as u32, name);
        let mut all: Vec<_> = binary_names.into_iter().map(entry).collect();
        all.sort_by_key(|(initial, ..)| *initial);
        Self(all)
    }

    /// `prefix` is not empty.
    pub fn matching<'t>(&'t self, prefix: &str) -> impl Iterator<Item = &'t str> {
        let same_initial = crate::packed::with_key(&self.0, initial(prefix), |(initial, ..)| *initial);
        let matches = |(_, start, name): &&(u8, u32, Text)| super::matches_prefix(&name[*start as usize..], prefix);
        same_initial.iter().filter(matches).map(|(.., name)| name.as_str())
    }
}
