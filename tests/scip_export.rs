//! `export --format scip`, read with SCIP's own library.

use std::collections::BTreeMap;

use protobuf::Message;
use scip::types::{Index, SymbolRole};

use crate::code_graph::STORE;
use crate::support::Fixture;

#[test]
fn every_occurrence_covers_its_name_and_leads_to_its_definition() {
    let wide = "//- other module/src/main/java/shop/Größe.java\npackage shop; class Größe { /* 𝒳 */ Größe größe = new Größe(); }";
    let fixture = Fixture::indexed(&format!("{STORE}{wide}"));
    fixture.ok(&["export", "--format", "scip", "out"]);
    let index = Index::parse_from_bytes(&std::fs::read(fixture.path("out/index.scip")).unwrap()).unwrap();
    assert_eq!((index.metadata.tool_info.name.as_str(), index.documents.len()), ("dendra", 6));

    let mut definitions = BTreeMap::new();
    let mut references = Vec::new();
    for document in &index.documents {
        let text = std::fs::read_to_string(fixture.repo.join(&document.relative_path)).unwrap();
        for occurrence in &document.occurrences {
            let [line, start, end] = occurrence.range[..] else { panic!("{occurrence:?}") };
            let letters = text.lines().nth(line as usize).unwrap().chars();
            let written: String = letters.take(end as usize).skip(start as usize).collect();
            let symbol = scip::symbol::parse_symbol(&occurrence.symbol).unwrap();
            assert!(symbol.descriptors.iter().rev().take(2).any(|it| it.name == written), "{written} {symbol}");
            let place = format!("{}:{}", document.relative_path.rsplit('/').next().unwrap(), line + 1);
            if occurrence.symbol_roles & SymbolRole::Definition as i32 != 0 {
                assert!(definitions.insert(&occurrence.symbol, place).is_none());
            } else if symbol.package.manager == "module" {
                references.push((format!("{place} {written}"), &occurrence.symbol));
            }
        }
    }
    let jumps: Vec<String> =
        references.iter().map(|(from, symbol)| format!("{from} {}", definitions[symbol])).collect();
    for jump in
        ["Till.java:5 put Store.java:8", "Till.java:8 key DiskStore.java:3", "Disk.java:5 SIZE_KEY Store.java:7"]
    {
        assert!(jumps.iter().any(|found| found == jump), "{jump}: {jumps:?}");
    }

    let symbols = || index.documents.iter().flat_map(|document| &document.symbols);
    let implemented = |place: &str| {
        let information = symbols().find(|it| definitions[&it.symbol] == place).unwrap();
        information.relationships.iter().map(|it| definitions[&it.symbol].as_str()).collect::<Vec<_>>()
    };
    assert_eq!(implemented("DiskStore.java:2"), ["Disk.java:2", "Store.java:6"]);
    assert_eq!(implemented("Disk.java:6"), ["Store.java:8"]);
}
