//! SCIP's strings for symbols, such as `dendra module shop/core . shop/Cart#add(5f0c).`

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::facts::{Key, MethodId, Text, fingerprint, last_segment, qualifier};
use crate::tables::FileRow;
use crate::tables::read::Snapshot;

/// Where each file's symbols belong. Modules may declare classes of the same name.
pub struct Names(FxHashMap<Key, String>);

/// A method, as a row describes it.
pub struct Callee<'r> {
    pub type_name: &'r str,
    pub file: Option<Key>,
    pub name: &'r str,
    pub id: Option<MethodId>,
    pub parameters: &'r [Text],
}

impl Names {
    pub fn new(snapshot: &Snapshot) -> Result<Self> {
        let package = |row: FileRow| {
            let name = format!("{}/{}", row.repo, row.module);
            Some((
                Key::file(&row.repo, &row.path),
                format!("module {} .", name.trim_end_matches('/').replace(' ', "  ")),
            ))
        };
        Ok(Self(snapshot.scan(&["repo", "path", "module"], package)?.into_iter().collect()))
    }

    pub fn of_type(&self, binary_name: &str, file: Option<Key>) -> String {
        let package = file.and_then(|file| self.0.get(&file)).map_or(". . .", String::as_str);
        let mut symbol = format!("dendra {package} ");
        for folder in qualifier(binary_name).split('.').filter(|part| !part.is_empty()) {
            push_descriptor(&mut symbol, folder, "/");
        }
        for class in last_segment(binary_name).split('$') {
            push_descriptor(&mut symbol, if class.is_empty() { "$" } else { class }, "#");
        }
        symbol
    }

    pub fn of_field(&self, type_name: &str, file: Option<Key>, name: &str) -> String {
        let mut symbol = self.of_type(type_name, file);
        push_descriptor(&mut symbol, name, ".");
        symbol
    }

    /// Overloads are told apart by a number that an edit to the others does not change.
    pub fn of_method(&self, method: &Callee) -> String {
        let number = method.id.map_or_else(|| fingerprint(method.parameters), |id| id as u64);
        let mut symbol = self.of_type(method.type_name, method.file);
        push_descriptor(&mut symbol, method.name, "");
        write!(symbol, "({:08x}).", number as u32).expect("strings grow");
        symbol
    }
}

fn push_descriptor(symbol: &mut String, name: &str, suffix: &str) {
    if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_+-$".contains(&byte)) {
        symbol.extend([name, suffix]);
    } else {
        symbol.extend(["`", &name.replace('`', "``"), "`", suffix]);
    }
}
