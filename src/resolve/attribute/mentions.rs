//! Records what names stand for, and resolves those outside expressions: in imports and in written types.

use itertools::Itertools;

use super::Walk;
use super::variables::Meaning;
use crate::facts::code::{Context, NameIndex, TypeScope};
use crate::facts::mentions::Dotted;
use crate::facts::outline::{Flags, ImportKind};
use crate::facts::{Key, Text};
use crate::resolve::symbols::{Class, File, Reason, Scope, Ty, looks_like_type};
use crate::resolve::{MISSING_TYPE, Use};

impl<'a> Walk<'_, 'a> {
    /// It needs the local classes, which only the walk of the bodies creates.
    pub(super) fn mentions(&mut self, file: &'a File<'a>) {
        let code = self.code;
        for (kind, name) in &code.mentions.imports {
            match kind {
                ImportKind::Module => {}
                ImportKind::Static => self.static_import(name),
                _ => _ = self.canonical_name(name.clone(), *kind != ImportKind::OnDemand),
            }
        }
        for name in &code.mentions.types {
            let Some(scope) = self.scope_of(name.start, file) else { continue };
            match self.symbols.simple_type(self.text(name.start), scope) {
                Some(Ty::Class(class, _)) => _ = self.class_and_members(class, name.clone()),
                Some(_) => {}
                None => _ = self.canonical_name(name.clone(), true),
            }
        }
    }

    /// `None` in a local class that broken code kept the walk from.
    pub(super) fn scope_of(&self, name: NameIndex, file: &'a File<'a>) -> Option<Scope<'a>> {
        let Context { type_index, scope, .. } = self.code.contexts[self.code.names[name as usize].context as usize];
        let Some(index) = type_index else { return Some(Scope::File(file)) };
        let class = file.classes[index as usize].get()?;
        Some(match scope {
            TypeScope::Header => Scope::Header(class),
            TypeScope::Body => Scope::Body(class),
            TypeScope::Method(index) => self.symbols.method_at(class, index)?.scope,
            TypeScope::AfterClass(index) => Scope::LocalClass(file.classes[index as usize].get()?),
        })
    }

    fn static_import(&mut self, name: &Dotted) {
        let symbols = self.symbols;
        let last = name.end - 1;
        let Some(owner) = self.canonical_name(name.start..last, true) else { return };
        let field = symbols.field(owner, self.text(last)).filter(|field| field.decl.flags.contains(Flags::STATIC));
        if let Some(field) = field {
            self.record_name(last, Meaning::Field(field, field.ty));
        } else if let Some(member) = symbols.member_class(owner, self.text(last)) {
            self.record_class(last, member);
        }
    }

    /// A name that starts with a package. Returns the class that it ends with.
    fn canonical_name(&mut self, name: Dotted, is_class: bool) -> Option<&'a Class<'a>> {
        let path = name.clone().map(|part| self.text(part)).join(".");
        if let Some((class, end)) = self.symbols.top_level(&path) {
            let packages = path[..end].matches('.').count() as NameIndex;
            return Some(self.class_and_members(class, name.start + packages..name.end));
        }
        let capitalised = name.clone().find(|&part| self.text(part).starts_with(char::is_uppercase));
        let first_class = capitalised.or(name.clone().last().filter(|_| is_class))?;
        let missing = self.symbols.missing(&(name.start..=first_class).map(|part| self.text(part)).join("."));
        Some(self.class_and_members(missing, first_class..name.end))
    }

    /// The first part of the name is `class`. Returns the last.
    fn class_and_members(&mut self, mut class: &'a Class<'a>, name: Dotted) -> &'a Class<'a> {
        self.record_class(name.start, class);
        for part in name.skip(1) {
            let member = self.symbols.member_class(class, self.text(part));
            class = member.unwrap_or_else(|| self.symbols.missing_member(class, self.text(part)));
            self.record_class(part, class);
        }
        class
    }

    pub(super) fn text(&self, name: NameIndex) -> &'a str {
        &self.code.names[name as usize].text
    }

    pub(super) fn record_name(&mut self, name: NameIndex, meaning: Meaning<'a>) {
        match meaning {
            Meaning::Field(field, _) => {
                let owner = field.owner;
                self.symbols.note_used(owner.file, Key::members(owner.name, &field.decl.name));
                let used = Use {
                    target_type: Some(owner.name.into()),
                    is_field: true,
                    file: owner.file.key,
                    unresolved: None,
                };
                self.out.uses[name as usize] = Some(used);
            }
            Meaning::Type(Ty::Class(class, _)) => self.record_class(name, class),
            Meaning::Unknown(reason) => self.record_unknown(name, reason),
            Meaning::Local(local) => {
                if let Some(variables) = self.variables {
                    variables.borrow_mut().uses.insert(name, local.name.offset);
                }
            }
            Meaning::Type(_) | Meaning::Length | Meaning::Package(_) => {}
        }
    }

    pub(super) fn record_class(&mut self, name: NameIndex, class: &'a Class<'a>) {
        self.symbols.note_used_class(class);
        let is_named = class.missing.is_none_or(|reason| reason.starts_with(MISSING_TYPE) && class.name.contains('.'));
        let target_type = is_named.then(|| class.name.into());
        self.out.uses[name as usize] =
            Some(Use { target_type, is_field: false, file: class.file.key, unresolved: class.missing.map(Text::new) });
    }

    pub(super) fn record_unknown(&mut self, name: NameIndex, reason: Reason<'a>) {
        let is_field = !looks_like_type(self.text(name));
        self.out.uses[name as usize] =
            Some(Use { target_type: None, is_field, file: None, unresolved: Some(reason.into()) });
    }
}
