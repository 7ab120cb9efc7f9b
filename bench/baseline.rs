//! The floor for a full index: parsing each file once, and visiting each node once.

use std::path::Path;
use std::time::Instant;

use dendra::git::{Source, is_java};

/// Seconds on one thread. Reading the files is not counted.
pub fn parse_and_walk(repository: &Path) -> f64 {
    let mut reader = Source::locate(repository, false).and_then(|source| source.reader()).unwrap();
    let (files, _) = reader.list_commit(reader.commit(None).unwrap().as_deref()).unwrap();
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&dendra::java::syntax::language()).unwrap();
    let mut seconds = 0.0;
    for (path, blob) in files.iter().filter(|(path, _)| is_java(path)) {
        let source = reader.read(path, blob, usize::MAX).unwrap();
        let started = Instant::now();
        walk(&parser.parse(&source, None).unwrap());
        seconds += started.elapsed().as_secs_f64();
    }
    seconds
}

fn walk(tree: &tree_sitter::Tree) {
    let mut cursor = tree.walk();
    loop {
        std::hint::black_box(cursor.node().kind_id());
        if cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
        }
    }
}
