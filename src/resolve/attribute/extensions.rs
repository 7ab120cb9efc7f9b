//! The calls that Lombok rewrites. `@ExtensionMethod` turns `text.shout()` into `Texts.shout(text)`, and `@Helper`
//! gives a receiver to a call that has none.

use super::arguments::Arg;
use super::overloads::Invocation;
use super::variables::Qualifier;
use super::{Env, Walk};
use crate::facts::code::{Call, Expr};
use crate::facts::outline::Flags;
use crate::resolve::symbols::{Class, Method, Reason, Scope, Ty};

impl<'a> Walk<'_, 'a> {
    /// The instance of a helper class that an unqualified call goes to. The earliest helper with that name wins.
    pub(super) fn helper_with(&self, name: &str, env: Env<'a>) -> Option<Qualifier<'a>> {
        let mut found = None;
        for scope in env.scope.outwards() {
            if let Scope::LocalClass(class) = scope
                && class.decl.lombok.is_helper
                && class.decl.methods.find(name).is_some()
            {
                found = Some(Qualifier::Value(class.raw()));
            }
        }
        found
    }

    /// `None` if the call is left as it is written.
    pub(super) fn choose_extension(
        &mut self,
        call: &'a Call,
        receiver: Ty<'a>,
        args: &'a [Arg<'a>],
        env: Env<'a>,
    ) -> Option<Result<Invocation<'a>, Reason<'a>>> {
        let has_extensions = |class: &&'a Class<'a>| !class.decl.lombok.extensions.is_empty();
        let annotated: Vec<_> = env.class.outwards().filter(has_extensions).collect();
        if annotated.is_empty() || matches!(call.receiver, None | Some(Expr::This(None))) {
            return None;
        }
        let symbols = self.symbols;
        let name = self.callee(call.site);
        let type_args = symbols.types(&call.type_args, env.scope);
        let own = self.members(Qualifier::Value(receiver), name, type_args, args, env);
        let own_choice = self.choose(&own, args).ok();

        // A provider that is missing may have a method that would win.
        let mut gap = None;
        for class in annotated.into_iter().rev() {
            for extension in &class.decl.lombok.extensions {
                let Some(provider) = symbols.class_of(&extension.provider, class.scope) else { continue };
                if provider == env.class || own_choice.is_some() && !extension.hides_own_methods {
                    continue;
                }
                gap = gap.or(provider.missing);
                // Older releases also take a method that is not public. If nothing else fits, the code relies on that.
                let required = if own_choice.is_some() { Flags::PUBLIC | Flags::STATIC } else { Flags::STATIC };
                if self.extends(provider, name, receiver, required) {
                    let choice = self.choose_in_provider(provider, call, receiver, args, env);
                    return Some(choice.map(|it| Invocation { is_assumed: it.is_assumed || gap.is_some(), ..it }));
                }
            }
        }
        let gap = gap?;
        Some(own_choice.map(|it| Invocation { is_assumed: true, ..it }).ok_or(gap))
    }

    /// Lombok looks only at the erasure of the first parameter, and leaves the other arguments to the compiler.
    fn extends(&self, provider: &'a Class<'a>, name: &str, receiver: Ty<'a>, required: Flags) -> bool {
        let symbols = self.symbols;
        let takes_receiver = |method: &&'a Method<'a>| {
            let Some(&first) = symbols.params(method).first() else { return false };
            let mut solver = self.solver();
            let fits = solver.is_compatible(receiver, symbols.erasure(first), true) && solver.doubt.is_none();
            fits && method.is(required)
        };
        let is_known = !matches!(receiver, Ty::Unknown(_));
        is_known && !provider.is_interface() && symbols.declared_methods(provider, name).iter().any(takes_receiver)
    }

    fn choose_in_provider(
        &mut self,
        provider: &'a Class<'a>,
        call: &'a Call,
        receiver: Ty<'a>,
        args: &[Arg<'a>],
        env: Env<'a>,
    ) -> Result<Invocation<'a>, Reason<'a>> {
        let symbols = self.symbols;
        let name = self.callee(call.site);
        let type_args = symbols.types(&call.type_args, env.scope);
        let args = symbols.list([Arg::Typed(receiver)].into_iter().chain(args.iter().copied()));
        let overloads = self.members(Qualifier::Type(provider.raw()), name, type_args, args, env);
        self.choose(&overloads, args).map_err(|failure| self.explain(failure, &overloads, Some(provider.raw()), name))
    }
}
