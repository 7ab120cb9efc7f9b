//! Reads XML as leniently as Maven does.

use std::borrow::Cow;
use std::collections::HashSet;

use encoding_rs::{Encoding, UTF_8};
use regex_lite::Captures;
use roxmltree::{Document, Error, Node, ParsingOptions};

use crate::facts::Text;
use crate::project::dialects::java_encoding;

const MAX_UNDECLARED_PREFIXES: usize = 16;

/// By its byte order mark, else its declaration, else as UTF-8.
pub fn decode(bytes: &[u8]) -> String {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
    let declaration = pattern!(r#"^\s*<\?xml[^>]*encoding\s*=\s*["']([^"']+)"#).captures(&start);
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    let declared = declaration.and_then(|found| java_encoding(&found[1])).map(Encoding::output_encoding);
    declared.unwrap_or(UTF_8).decode(bytes).0.into_owned()
}

/// Hands `read` the root element.
pub fn parse<T>(text: &str, read: impl FnOnce(Node) -> T) -> Result<T, String> {
    // Maven stops reading at the end of the project.
    let end = text.rfind("</project>").map_or(text.len(), |at| at + "</project>".len());
    let mut text = without_html_entities(text[..end].trim_start()).into_owned();
    let mut repairs = 0;
    loop {
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let prefix = match Document::parse_with_options(&text, options) {
            Ok(document) => return Ok(read(document.root_element())),
            // Maven knows nothing of namespaces, so POMs use `xsi:` without declaring it.
            Err(Error::UnknownNamespace(prefix, _)) if repairs < MAX_UNDECLARED_PREFIXES => prefix,
            Err(error) => return Err(error.to_string()),
        };
        let root = pattern!(r"<project([\s>])");
        text =
            root.replace_all(&text, |tag: &Captures| format!("<project xmlns:{prefix}='{prefix}'{}", &tag[1])).into();
        repairs += 1;
    }
}

/// Maven knows HTML's entities, such as `&oslash;`. They stand only in names and descriptions, which are not read.
fn without_html_entities(text: &str) -> Cow<'_, str> {
    if !text.contains('&') {
        return text.into();
    }
    let mut known = HashSet::from(["amp", "lt", "gt", "quot", "apos"]);
    known.extend(pattern!(r"<!ENTITY\s+(\w+)").captures_iter(text).map(|declared| declared.extract::<1>().1[0]));
    pattern!(r"&([A-Za-z]\w*);").replace_all(text, |entity: &Captures| {
        if known.contains(&entity[1]) { entity[0].to_owned() } else { char::REPLACEMENT_CHARACTER.to_string() }
    })
}

/// The element at a path such as `build/plugins`.
pub fn child<'a, 'i>(parent: Node<'a, 'i>, path: &str) -> Option<Node<'a, 'i>> {
    path.split('/').try_fold(parent, |node, name| node.children().find(|child| child.tag_name().name() == name))
}

/// The elements inside the one at a path.
pub fn items<'a, 'i>(parent: Node<'a, 'i>, path: &str) -> impl Iterator<Item = Node<'a, 'i>> + use<'a, 'i> {
    child(parent, path).into_iter().flat_map(|list| list.children()).filter(Node::is_element)
}

/// Empty if there is no such element.
pub fn field(parent: Node, path: &str) -> Text {
    child(parent, path).map(text_of).unwrap_or_default()
}

/// A comment may interrupt it.
pub fn text_of(node: Node) -> Text {
    let pieces: String = node.children().filter(Node::is_text).filter_map(|piece| piece.text()).collect();
    pieces.trim().into()
}
