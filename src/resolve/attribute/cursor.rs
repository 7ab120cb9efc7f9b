//! Completion: lists what may be called at one site, in a member that is cut off just after it.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arguments::Arg;
use super::overloads::{Failure, Invocation, Overloads, Phase};
use super::variables::Qualifier;
use super::{Env, Walk};
use crate::facts::code::{Expr, SiteIndex, SiteKind};
use crate::facts::outline::{CONSTRUCTOR, Flags, ImportKind, Nesting, Primitive, TypeKind, TypeRef};
use crate::facts::{MethodId, Text, last_segment, qualifier};
use crate::resolve::offers::{Cursor, Expects, Offer, Offers, Overload, Receiver, Wanted, simple_name};
use crate::resolve::symbols::{Class, File, Method, OBJECT, Reason, Scope, Ty};

/// The type of the call at the cursor, by which it is recognised wherever its value goes.
const AT_CURSOR: Reason = "at the cursor";
/// How many of the latest variables count as what they inherit, too.
const LATEST_VARIABLES: usize = 8;

/// What the walk learns about the cursor.
pub struct Watch<'a> {
    pub cursor: Cursor,
    place: Option<(Option<Qualifier<'a>>, Env<'a>)>,
    caller: Option<MethodId>,
    /// The types that the nearest use of its value would take.
    expected: Option<Vec<Ty<'a>>>,
}

impl Watch<'_> {
    pub fn new(cursor: Cursor) -> Self {
        Self { cursor, place: None, caller: None, expected: None }
    }
}

/// Where members come from: a type, and which of its members count.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub qualifier: Qualifier<'a>,
    pub only_static: bool,
    /// A single static import's.
    pub only_name: Option<&'a str>,
    /// Counts the classes around the cursor, and then the imports.
    pub distance: usize,
}

impl<'a> Walk<'_, 'a> {
    /// Returns the value of the call if it is the one at the cursor.
    pub(super) fn meet_cursor(
        &mut self,
        site: SiteIndex,
        qualifier: Option<Qualifier<'a>>,
        env: Env<'a>,
    ) -> Option<Arg<'a>> {
        let watch = self.watch.as_mut().filter(|watch| watch.cursor.site == Some(site))?;
        watch.place = Some((qualifier, env));
        watch.caller = self.caller;
        Some(Arg::Typed(Ty::Unknown(AT_CURSOR)))
    }

    /// The constants of an enum are written bare in its `case` labels, as if they followed the enum's name.
    pub(super) fn meet_cursor_in_case(&mut self, label: &Expr, selector: Ty<'a>, env: Env<'a>) -> bool {
        let Expr::Call(call) = label else { return false };
        if selector.class().is_none_or(|class| class.decl.kind != TypeKind::Enum) {
            return false;
        }
        let Some(value) = self.meet_cursor(call.site, Some(Qualifier::Type(selector)), env) else { return false };
        self.expect(value, |_| vec![selector]);
        true
    }

    /// Notes what a value should be, if it is the cursor's.
    pub(super) fn expect(&mut self, value: Arg<'a>, types: impl FnOnce(&mut Self) -> Vec<Ty<'a>>) {
        let is_cursor = |value: &Arg| matches!(value, Arg::Typed(Ty::Unknown(AT_CURSOR)));
        let is_asked = self.watch.as_ref().is_some_and(|watch| watch.expected.is_none());
        if is_asked && (is_cursor(&value) || matches!(value, Arg::Choice(values) if values.iter().any(is_cursor))) {
            // Finding the types may test the value again.
            if let Some(watch) = &mut self.watch {
                watch.expected = Some(Vec::new());
            }
            let types = types(self);
            if let Some(watch) = &mut self.watch {
                watch.expected = Some(types.clone());
            }
        }
    }

    /// A call around the cursor lacks its later arguments, and any guess at it serves completion better than none.
    pub(super) fn choose_unfinished(
        &mut self,
        overloads: &Overloads<'a>,
        args: &'a [Arg<'a>],
    ) -> Result<Invocation<'a>, Failure<'a>> {
        let fitting = |walk: &mut Self| {
            let attempt = |&candidate: &super::overloads::Candidate<'a>| {
                // `null` fits any reference and, unlike an unknown type, leaves the type arguments to be inferred.
                let unwritten = candidate.method.decl.params.iter().skip(args.len()).map(|param| {
                    Arg::Typed(if matches!(param, TypeRef::Primitive(_)) {
                        Ty::Unknown("not written yet")
                    } else {
                        Ty::Null
                    })
                });
                let args = walk.symbols.list(args.iter().copied().chain(unwritten).collect_vec());
                let phase = [Phase::Boxing, Phase::Varargs]
                    .into_iter()
                    .find(|&phase| walk.is_applicable(candidate, args, phase))?;
                Some(Invocation::new(candidate, args, phase))
            };
            overloads.candidates.iter().filter_map(attempt).collect_vec()
        };
        if let Some((&last, earlier)) = args.split_last() {
            self.expect(last, |walk| {
                let symbols = walk.symbols;
                fitting(walk).iter().map(|it| it.candidate.signature(symbols).param(earlier.len(), it.phase)).collect()
            });
        }
        self.choose_finished(overloads, args)
            .or_else(|failure| fitting(self).into_iter().min_by_key(|it| it.args.len()).ok_or(failure))
    }

    /// `None` if the walk never reached the cursor.
    pub(super) fn offer<T>(
        &self,
        file: &'a File<'a>,
        wanted: &'a Wanted<'a>,
        consume: impl FnOnce(Offers) -> T,
    ) -> Option<T> {
        let symbols = self.symbols;
        let watch = self.watch.as_ref()?;
        let (qualifier, env) = match watch.cursor.site {
            Some(_) => watch.place?,
            None => {
                let class = file.classes.first()?.get()?;
                (None, Env { class, scope: Scope::Body(class), locals: None })
            }
        };
        let is_reference = watch.cursor.site.is_some_and(|it| self.code.sites[it as usize].kind == SiteKind::Reference);
        let origins = match qualifier {
            Some(qualifier) => {
                let only_static = matches!(qualifier, Qualifier::Type(_)) && !is_reference;
                vec![Origin { qualifier, only_static, only_name: None, distance: 0 }]
            }
            None => self.origins_in_scope(env, watch.cursor.is_static),
        };
        let expected = watch
            .expected
            .iter()
            .flatten()
            .map(|&ty| symbols.erasure(ty))
            .filter(|ty| !matches!(ty, Ty::Unknown(_) | Ty::Void));
        let scene = Scene { expected: expected.dedup().collect(), at_hand: self.types_at_hand(env), env };

        let takes_value = watch.cursor.expects == Expects::Anything;
        let (methods, by_name) = self.methods(if takes_value { &origins } else { &[] }, wanted.has_name, &scene);
        let mut names = Vec::new();
        if !wanted.only_calls && !is_reference {
            if takes_value {
                names = self.values(qualifier, &origins, wanted.has_name, &scene);
            }
            names.append(&mut self.types(qualifier, watch.cursor.expects, wanted, &scene));
        }
        let receiver_type = qualifier.and_then(|it| symbols.erased_name(self.type_of(it, env))).unwrap_or_default();
        let overloads =
            |name: &str| by_name.get(name).map_or_else(Vec::new, |&(_, origin)| self.overloads(origin, name, env));
        let constructors = |name: &str| self.constructors_of(name, env);
        let current = env.class.decl.methods.iter().position(|it| it.id.is_some() && it.id == watch.caller);
        let unseen =
            |origin: &&Origin<'a>| takes_value && symbols.gap_in(self.type_of(origin.qualifier, env)).is_some();
        Some(consume(Offers {
            receiver: match qualifier {
                None => Receiver::None,
                Some(Qualifier::Type(_)) => Receiver::Type,
                Some(Qualifier::Super(_)) => Receiver::Super,
                Some(_) => Receiver::Value,
            },
            receiver_type,
            expects_type: !scene.expected.is_empty(),
            current_method: current.map(|position| (env.class.name, position)),
            is_incomplete: origins.iter().filter(unseen).any(|origin| origin.only_name.is_none()),
            imported_unseen: origins.iter().filter(unseen).filter_map(|origin| origin.only_name).collect(),
            methods,
            overloads: &overloads,
            constructors: &constructors,
            names,
            in_scope: self.in_scope(env, watch.cursor.is_static),
        }))
    }

    /// With each name's position among them, and where it comes from.
    fn methods(
        &self,
        origins: &[Origin<'a>],
        is_wanted: &dyn Fn(&str) -> bool,
        scene: &Scene<'a>,
    ) -> (Vec<Offer<'a>>, FxHashMap<&'a str, (usize, Origin<'a>)>) {
        let mut methods = Vec::<Offer>::new();
        let mut by_name = FxHashMap::default();
        for &origin in origins {
            for (depth, position, method) in self.callable(origin, scene.env, is_wanted) {
                let name = method.decl.name.as_str();
                let (at, first) = *by_name.entry(name).or_insert((methods.len(), origin));
                if at == methods.len() {
                    methods.push(Offer::declared(name, depth + 2 * origin.distance, position));
                }
                // An inner class's methods hide all others of their name. Imports hide none.
                if first.distance == origin.distance {
                    self.add_overload(&mut methods[at], method, origin, scene);
                }
            }
        }
        (methods, by_name)
    }

    fn overloads(&self, origin: Origin<'a>, name: &str, env: Env<'a>) -> Vec<Overload> {
        let receiver = self.type_of(origin.qualifier, env);
        let mut found = Vec::new();
        for candidate in self.members(origin.qualifier, name, &[], &[], env).candidates {
            let Method { owner, decl, .. } = candidate.method;
            if !origin.only_static || candidate.method.is(Flags::STATIC) {
                let takes = decl.params.iter().map(|param| self.taken_by(param, candidate.method, receiver));
                found.push(Overload::of(owner.name, decl, takes.collect()));
            }
        }
        found.sort_by_key(|it| it.parameters.len());
        found
    }

    /// The simple name of a parameter's type. Only a type variable is looked up.
    fn taken_by(&self, param: &'a TypeRef, method: &'a Method<'a>, receiver: Ty<'a>) -> Text {
        let symbols = self.symbols;
        let written = self.written_name(param);
        if !is_type_variable(written, method) {
            return written.into();
        }
        let ty = symbols.seen_from(symbols.ty(param, method.scope), method.owner, receiver);
        symbols.erased_name(ty).map_or("Object".into(), |name| simple_name(&name).into())
    }

    fn constructors_of(&self, dotted: &str, env: Env<'a>) -> Vec<Overload> {
        let symbols = self.symbols;
        let class = match dotted {
            "this" => Some(env.class),
            "super" => symbols.superclass(env.class).and_then(Ty::class),
            _ => {
                let mut parts = dotted.split('.');
                let first = symbols.simple_type(parts.next().unwrap_or_default(), env.scope).and_then(Ty::class);
                let in_scope =
                    first.and_then(|first| parts.try_fold(first, |outer, name| symbols.member_class(outer, name)));
                in_scope.or_else(|| symbols.qualified(dotted))
            }
        };
        let mut found = Vec::new();
        for method in class.into_iter().flat_map(|class| symbols.constructors(class)) {
            if method.is(Flags::PROTECTED) || self.can_access(method.decl.flags, method.owner, env) {
                found.push(Overload::of(method.owner.name, method.decl, Vec::new()));
            }
        }
        found.sort_by_key(|it| it.parameters.len());
        found
    }

    /// The classes around the cursor, innermost first, then the static imports.
    pub(super) fn origins_in_scope(&self, env: Env<'a>, is_static_member: bool) -> Vec<Origin<'a>> {
        let mut origins = Vec::new();
        let mut only_static = false;
        let mut is_in_member = true;
        for (distance, class) in env.class.outwards().enumerate() {
            let is_local = class.outwards().any(|it| it.decl.nesting == Nesting::Local);
            only_static |= !is_local && std::mem::take(&mut is_in_member) && is_static_member;
            origins.push(Origin {
                qualifier: Qualifier::Super(self.symbols.this_type(class)),
                only_static,
                only_name: None,
                distance,
            });
            only_static |= class.decl.flags.contains(Flags::STATIC) || class.is_interface();
        }
        let distance = origins.len();
        origins.extend(env.class.file.outline.imports.iter().filter_map(|import| {
            let (owner, only_name) = match import.kind {
                ImportKind::Static => (qualifier(&import.path), Some(last_segment(&import.path))),
                ImportKind::StaticOnDemand => (import.path.as_str(), None),
                _ => return None,
            };
            Some(Origin {
                qualifier: Qualifier::Type(self.symbols.imported(owner).raw()),
                only_static: true,
                only_name,
                distance,
            })
        }));
        origins
    }

    /// Each accessible method, with how far up it is declared and its position there. Overridden ones are among them.
    fn callable(
        &self,
        origin: Origin<'a>,
        env: Env<'a>,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Vec<(usize, usize, &'a Method<'a>)> {
        let symbols = self.symbols;
        let receiver = self.type_of(origin.qualifier, env);
        let mut found = Vec::new();
        // `Type::name` calls an instance method on a value of that type.
        let qualifier = |method: &Method| match origin.qualifier {
            Qualifier::Type(ty) if !method.is(Flags::STATIC) => Qualifier::Value(ty),
            other => other,
        };
        for class in symbols.class_bounds(receiver).iter().filter_map(|bound| bound.class()) {
            for (depth, &owner) in symbols.lineage(class).classes.iter().enumerate() {
                let declared = &owner.decl.methods;
                let positions = origin.only_name.map_or_else(|| declared.sorted(), |name| declared.named(name));
                for same in positions.chunk_by(|&a, &b| declared[a as usize].name == declared[b as usize].name) {
                    let name = declared[same[0] as usize].name.as_str();
                    let is_callable = |(_, method): &(&u32, &&'a Method<'a>)| {
                        (!origin.only_static || method.is(Flags::STATIC))
                            && symbols.is_member(method, class)
                            && self.can_call(method, qualifier(method), receiver, env)
                    };
                    if name != CONSTRUCTOR && is_wanted(name) {
                        let methods = same.iter().zip(symbols.declared_methods(owner, name)).filter(is_callable);
                        found.extend(methods.map(|(&position, &method)| (depth, position as usize, method)));
                    }
                }
                if !origin.only_static {
                    let delegated = symbols.delegated_methods(owner, is_wanted).into_iter();
                    found.extend(delegated.map(|method| (depth, declared.len(), method)));
                }
            }
        }
        found
    }

    /// The simple names of the types of the variables in scope, each with its rank, the latest first.
    fn types_at_hand(&self, env: Env<'a>) -> FxHashMap<&'a str, usize> {
        let symbols = self.symbols;
        let mut at_hand = FxHashMap::default();
        let locals = std::iter::successors(env.locals, |local| local.earlier).take(64).map(|local| local.ty);
        for (rank, ty) in locals.chain([env.class.raw()]).enumerate() {
            let own = symbols.erased_name(ty).map(|name| &*symbols.arena.alloc_str(simple_name(&name)));
            let above = ty
                .class()
                .filter(|_| rank < LATEST_VARIABLES)
                .into_iter()
                .flat_map(|class| symbols.lineage(class).classes);
            for name in own.into_iter().chain(above.map(|class| simple_name(class.name))) {
                at_hand.entry(name).or_insert(rank);
            }
        }
        let fields: FxHashSet<&str> = env.class.decl.fields.iter().map(|field| self.written_name(&field.ty)).collect();
        for name in fields {
            at_hand.entry(name).or_insert(LATEST_VARIABLES);
        }
        at_hand
    }

    /// Without resolving it, which for every parameter of every candidate would cost too much.
    pub(super) fn written_name(&self, ty: &'a TypeRef) -> &'a str {
        match ty {
            TypeRef::Named(segments) => segments.last().map_or("", |last| &last.name),
            TypeRef::Binary(name, _) => simple_name(name),
            TypeRef::Primitive(primitive) => primitive.keyword(),
            TypeRef::Array(element) => self.symbols.text(format_args!("{}[]", self.written_name(element))),
            _ => "",
        }
    }

    fn add_overload(&self, offer: &mut Offer<'a>, method: &'a Method<'a>, origin: Origin<'a>, scene: &Scene<'a>) {
        let symbols = self.symbols;
        let decl = method.decl;
        let receiver = self.type_of(origin.qualifier, scene.env);
        let rank = |ty: &'a TypeRef| match self.written_name(ty) {
            name if is_type_variable(name, method) => Some(LATEST_VARIABLES),
            name => scene.at_hand.get(name).copied(),
        };
        let at_hand = decl.params.iter().filter_map(rank).count() as f32 / decl.params.len().max(1) as f32;
        let latest = decl.params.iter().filter_map(rank).min().map_or(0.0, |rank| 1.0 / (1 + rank) as f32);

        let returned =
            (!scene.expected.is_empty()).then(|| symbols.seen_from(symbols.returns(method), method.owner, receiver));
        let fits = |test: &dyn Fn(Ty<'a>, Ty<'a>) -> bool| {
            returned
                .is_some_and(|returned| scene.expected.iter().any(|&wanted| test(symbols.erasure(returned), wanted)))
        };
        let converts = |from, to| !matches!(from, Ty::Unknown(_)) && self.solver().is_compatible(from, to, true);
        let traits = [
            false,
            method.is(Flags::STATIC),
            method.is(Flags::PRIVATE),
            method.is(Flags::PUBLIC),
            method.owner.name == OBJECT,
            method.owner.file.is_source(),
            origin.only_name.is_some(),
            decl.returns == TypeRef::Void,
            decl.returns == TypeRef::Primitive(Primitive::Boolean),
            matches!(decl.returns, TypeRef::Primitive(_)),
            receiver.class().is_some_and(|class: &Class| simple_name(class.name) == self.written_name(&decl.returns)),
            fits(&|returned, wanted| returned == wanted),
            fits(&|returned, wanted| !wanted.is_object() && converts(returned, wanted)),
            fits(&converts),
            matches!(returned, Some(Ty::Var(var)) if method.vars.contains(&var)),
        ];
        for (any, own) in offer.traits.iter_mut().zip(traits) {
            *any |= own;
        }
        offer.overloads += usize::from(offer.owners.first().is_none_or(|first| *first == method.owner.name));
        offer.least_arity = offer.least_arity.min(method.arity());
        offer.arguments_at_hand = offer.arguments_at_hand.max(at_hand);
        offer.takes_latest_variable = offer.takes_latest_variable.max(latest);
        if !offer.owners.contains(&method.owner.name) {
            offer.owners.push(method.owner.name);
        }
    }
}

fn is_type_variable(name: &str, method: &Method) -> bool {
    method.vars.iter().chain(method.owner.vars).any(|var| var.decl.is_some_and(|it| it.name == name))
}

/// What all the candidates at a cursor are compared with.
pub(super) struct Scene<'a> {
    /// Erased.
    pub expected: Vec<Ty<'a>>,
    at_hand: FxHashMap<&'a str, usize>,
    pub env: Env<'a>,
}
