//! A type while Lombok adds to it. Whether it already has a member is answered without a search through all of them.

use std::collections::BTreeMap;

use compact_str::format_compact;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Notes;
use crate::facts::Text;
use crate::facts::outline::{
    CONSTRUCTOR, FieldDecl, Flags, MemberType, MethodDecl, Nesting, Outline, TypeDecl, TypeKind, TypeParam, TypeRef,
};
use crate::java::implicit::{self, method};

/// Lends out the types of an outline.
pub struct Drafts<'o, 't> {
    outline: &'o mut Outline,
    notes: &'o BTreeMap<usize, Notes<'t>>,
}

pub struct Draft {
    pub decl: TypeDecl,
    /// The argument types of each `super(...)` in the constructors generated so far.
    pub super_calls: Vec<Vec<TypeRef>>,
    index: usize,
    /// Indices of methods by their names in lower case. Those under `@Tolerate` are left out.
    methods: FxHashMap<Text, Vec<usize>>,
    fields: FxHashSet<Text>,
    member_types: FxHashMap<Text, usize>,
}

impl<'o, 't> Drafts<'o, 't> {
    pub fn new(outline: &'o mut Outline, notes: &'o BTreeMap<usize, Notes<'t>>) -> Self {
        Self { outline, notes }
    }

    /// The outline lacks the type until it is closed.
    pub fn open(&mut self, index: usize) -> Draft {
        let decl = std::mem::take(&mut self.outline.types[index]);
        let annotated = self.notes.get(&index).into_iter().flat_map(|notes| &notes.methods);
        let tolerated: FxHashSet<usize> =
            annotated.filter(|method| method.annotations.has("Tolerate")).map(|method| method.index).collect();
        let mut methods = FxHashMap::<Text, Vec<usize>>::default();
        for (position, method) in decl.methods.iter().enumerate() {
            if !tolerated.contains(&position) {
                methods.entry(method.name.to_lowercase()).or_default().push(position);
            }
        }
        let fields = decl.fields.iter().map(|field| field.name.clone()).collect();
        let member_types =
            decl.member_types.iter().filter_map(|member| Some((member.name.clone(), member.index? as usize))).collect();
        Draft { decl, super_calls: Vec::new(), index, methods, fields, member_types }
    }

    /// Lombok fills in a member type that is already partly written. Otherwise `header` starts a new one.
    pub fn open_member(&mut self, owner: &mut Draft, header: TypeDecl) -> Draft {
        if let Some(&index) = owner.member_types.get(&header.name) {
            return self.open(index);
        }
        let index = self.outline.types.len();
        owner.member_types.insert(header.name.clone(), index);
        owner.decl.member_types.push(MemberType { name: header.name.clone(), index: Some(index as u32) });
        self.outline.types.push(TypeDecl {
            binary_name: format_compact!("{}${}", owner.decl.binary_name, header.name),
            flags: header.flags | Flags::IMPLICIT,
            nesting: Nesting::Member(owner.index as u32),
            ..header
        });
        self.open(index)
    }

    pub fn close(&mut self, draft: Draft) {
        self.outline.types[draft.index] = draft.decl;
    }
}

impl Draft {
    /// Lombok never compares the types of parameters, only their number.
    pub fn has_method(&self, name: &str, arguments: usize) -> bool {
        self.methods_named(name).any(|method| takes(method, arguments))
    }

    pub fn has_method_in_any_case(&self, name: &str, arguments: usize) -> bool {
        self.methods_in_any_case(name).any(|method| takes(method, arguments))
    }

    pub fn has_method_named(&self, name: &str) -> bool {
        self.methods_named(name).next().is_some()
    }

    pub fn has_written_method(&self, name: &str) -> bool {
        self.methods_named(name).any(|method| !method.flags.contains(Flags::IMPLICIT))
    }

    pub fn has_generated_constructor(&self) -> bool {
        self.methods_named(CONSTRUCTOR).any(|method| method.flags.contains(Flags::IMPLICIT))
    }

    pub fn has_field(&self, name: &str) -> bool {
        self.fields.contains(name)
    }

    /// Unless there is one with that signature. Returns whether it was added.
    pub fn add_method(&mut self, method: MethodDecl) -> bool {
        if self.methods_named(&method.name).any(|other| implicit::has_same_params(other, &method)) {
            return false;
        }
        let name = method.name.to_lowercase();
        let position = self.decl.methods.push(method);
        self.methods.entry(name).or_default().push(position as usize);
        true
    }

    pub fn add_constructor(&mut self, access: Flags, params: Vec<TypeRef>) -> bool {
        let access = if self.decl.kind == TypeKind::Enum { Flags::PRIVATE } else { access };
        self.add_method(method(CONSTRUCTOR, access, params, TypeRef::Void))
    }

    pub fn add_super_call(&mut self, arguments: Vec<TypeRef>) {
        if !self.super_calls.contains(&arguments) {
            self.super_calls.push(arguments);
        }
    }

    /// Unless there is one of that name.
    pub fn add_field(&mut self, mut field: FieldDecl) {
        if self.fields.insert(field.name.clone()) {
            field.flags |= Flags::IMPLICIT;
            self.decl.fields.push(field);
        }
    }

    pub fn extends_object(&self) -> bool {
        self.decl.superclass.as_ref().is_none_or(|superclass| superclass.simple_name() == Some("Object"))
    }

    /// The type of `this`.
    pub fn own_type(&self) -> TypeRef {
        TypeRef::generic(&self.decl.name, variables(&self.decl.type_params))
    }

    fn methods_named<'d>(&'d self, name: &'d str) -> impl Iterator<Item = &'d MethodDecl> {
        self.methods_in_any_case(name).filter(move |method| method.name == name)
    }

    fn methods_in_any_case(&self, name: &str) -> impl Iterator<Item = &MethodDecl> {
        let positions = self.methods.get(&Text::from_str_to_lowercase(name));
        positions.into_iter().flatten().map(|&position| &self.decl.methods[position])
    }
}

/// Type parameters as arguments.
pub fn variables(params: &[TypeParam]) -> Vec<TypeRef> {
    params.iter().map(|param| TypeRef::simple(&param.name)).collect()
}

fn takes(method: &MethodDecl, arguments: usize) -> bool {
    if method.flags.contains(Flags::VARARGS) {
        return arguments + 1 >= method.params.len();
    }
    arguments == method.params.len()
}
