//! Lowers a syntax tree to the compact form, collecting methods, call sites and names on the way.

mod declarations;
mod expressions;
mod literals;
mod members;
mod mentions;
mod places;
mod statements;
mod types;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lombok::Lombok;
use super::syntax::{Kind, Node};
use super::text::SourceText;
use super::{Extracted, implicit};
use crate::facts::code::{Role, Site, SiteIndex, SiteKind, TypeScope};
use crate::facts::outline::{Import, ImportKind};
use crate::facts::{Dialect, FilePath, MethodId, Text};

/// Each level repeats the source of those inside it, so their number must be bounded.
const MAX_TYPE_NESTING: usize = 64;

pub fn file<'t>(
    file: &'t FilePath,
    dialect: &'t Dialect,
    source: &'t SourceText,
    root: Node<'t>,
) -> Result<Extracted<'t>, String> {
    let mut lowering = Lowering {
        file,
        source,
        out: Extracted::default(),
        enclosing: Vec::new(),
        member: OpenMember::default(),
        ordinals: FxHashMap::default(),
        lombok: Lombok::default(),
        varargs_records: FxHashSet::default(),
        places: places::Places::default(),
        claimed: FxHashSet::default(),
        is_too_deep: false,
    };
    lowering.enter(0, TypeScope::Header);
    lowering.header(root);
    lowering.lombok = Lombok::new(dialect, &lowering.out.outline.imports, root);
    lowering.top_level_types(root);
    if lowering.is_too_deep {
        return Err(format!("nested too deeply: more than {MAX_TYPE_NESTING} classes inside each other"));
    }
    lowering.unwritten_members();
    lowering.mentions(root);
    lowering.settle_contexts();
    let mut out = Extracted { syntax: Some(root), ..lowering.out };
    out.methods.sort_by_key(|method| method.syntax.range().start);
    out.is_generated |= root.all_children().take_while(|node| !node.kind().is_type_declaration()).any(says_generated);
    Ok(out)
}

struct Lowering<'t> {
    file: &'t FilePath,
    source: &'t SourceText<'t>,
    out: Extracted<'t>,
    /// The types around the current node, outermost first.
    enclosing: Vec<OpenType>,
    member: OpenMember,
    /// How often each name or key has been handed out.
    ordinals: FxHashMap<Text, u32>,
    lombok: Lombok<'t>,
    /// By index in the outline.
    varargs_records: FxHashSet<usize>,
    places: places::Places,
    /// The offsets of the names and annotations that have been read.
    claimed: FxHashSet<usize>,
    is_too_deep: bool,
}

struct OpenType {
    index: usize,
    /// Names the type in method ids. Unlike a binary name, it does not shift when another member
    /// gains an anonymous class.
    key: Text,
}

/// The method or initialiser that the current node belongs to.
#[derive(Default)]
struct OpenMember {
    key: Text,
    id: MethodId,
    branches: u32,
    has_sites: bool,
    calls: Vec<SiteIndex>,
}

impl<'t> Lowering<'t> {
    fn header(&mut self, parent: Node<'t>) {
        for node in parent.children() {
            let name = || node.children().find(|n| matches!(n.kind(), Kind::Identifier | Kind::ScopedIdentifier));
            match node.kind() {
                Kind::Package => self.out.outline.package = name().map(dotted_name).unwrap_or_default(),
                Kind::Import => {
                    let kind = match (node.has_token("static"), node.child(Kind::Asterisk).is_some()) {
                        _ if node.has_token("module") => ImportKind::Module,
                        (false, false) => ImportKind::Single,
                        (false, true) => ImportKind::OnDemand,
                        (true, false) => ImportKind::Static,
                        (true, true) => ImportKind::StaticOnDemand,
                    };
                    let Some(name) = name() else { continue };
                    self.out.outline.imports.push(Import { kind, path: dotted_name(name) });
                    if let Some(dotted) = self.dotted(name, Role::Import) {
                        self.out.code.mentions.imports.push((kind, dotted));
                    }
                }
                Kind::Error => self.header(node),
                _ => {}
            }
        }
    }

    fn unwritten_members(&mut self) {
        self.lombok.generate(&mut self.out.outline, &mut self.out.code.types);
        for (index, decl) in self.out.outline.types.iter_mut().enumerate() {
            implicit::add_members(decl, self.varargs_records.contains(&index));
        }
    }

    fn site(&mut self, kind: SiteKind, callee: &str, at: Node) -> SiteIndex {
        let position = self.position(at);
        let index = self.out.code.sites.len() as SiteIndex;
        self.out.code.sites.push(Site { caller: Some(self.member.id), kind, callee: callee.into(), position });
        self.member.has_sites = true;
        if kind == SiteKind::Call {
            self.member.calls.push(index);
        }
        index
    }

    /// Counts from 1, separately for each key.
    fn next_ordinal(&mut self, key: Text) -> u32 {
        let count = self.ordinals.entry(key).or_default();
        *count += 1;
        *count
    }
}

fn dotted_name(node: Node) -> Text {
    let mut name = Text::default();
    for part in node.descendants().filter(|part| part.kind() == Kind::Identifier) {
        if !name.is_empty() {
            name.push('.');
        }
        name.push_str(part.text());
    }
    name
}

/// Whether a node is a comment that starts the way generators start theirs.
fn says_generated(node: Node) -> bool {
    const PHRASES: [&str; 7] = [
        "generated by",
        "code generated",
        "autogenerated",
        "auto-generated",
        "automatically generated",
        "generated from",
        "@generated",
    ];
    node.kind() == Kind::Comment
        && node.text().to_ascii_lowercase().lines().any(|line| {
            let line = line.trim_start_matches(['/', '*', ' ', '\t']);
            let about_file =
                ["this file", "this code", "this class", "the following code"].iter().any(|s| line.starts_with(s));
            line.starts_with("do not edit")
                || PHRASES.iter().any(|phrase| line.starts_with(phrase) || about_file && line.contains(phrase))
        })
}
