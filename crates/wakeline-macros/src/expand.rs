//! Turns an `async fn` into a plain one that builds a runtime and blocks on the body.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Attribute, Error, Expr, ItemFn, Result, ReturnType, Stmt, parse_quote};

use crate::options::{Api, Entry, Options, Runtime};

pub(crate) fn expand(
    api: Api,
    entry: Entry,
    options: TokenStream,
    item: TokenStream,
) -> TokenStream {
    let mut function: ItemFn = match syn::parse2(item.clone()) {
        Ok(function) => function,
        Err(error) => {
            let message = format!("this attribute goes on an `async fn`: {error}");
            let error = Error::new(error.span(), message).into_compile_error();
            return quote!(#item #error);
        }
    };
    let options = check(entry, &function).and(Options::parse(api, entry, options));
    let (statements, error) = match options {
        Ok(options) => {
            let statements = run(api, entry, &options, &function);
            if let Runtime::Seeded { .. } = options.runtime {
                // `for_each_seed` judges each run's output, and panics at a failure.
                function.sig.output = ReturnType::Default;
            }
            (statements, None)
        }
        // The function stays, so that one mistake gives one error and editors still see the body.
        Err(error) => {
            let body = body(&function);
            let statements = quote!(let _ = #body; ::core::unreachable!());
            (statements, Some(error.into_compile_error()))
        }
    };
    function.sig.asyncness = None;
    function.block.stmts = vec![Stmt::Expr(Expr::Verbatim(statements), None)];
    if entry == Entry::Test && error.is_none() {
        // Last, so that attributes such as `#[rstest]` expand first.
        function
            .attrs
            .push(parse_quote!(#[::core::prelude::v1::test]));
    }
    quote!(#function #error)
}

fn check(entry: Entry, function: &ItemFn) -> Result<()> {
    let signature = &function.sig;
    if signature.asyncness.is_none() {
        let message = "this function must be `async`";
        return Err(Error::new_spanned(signature.fn_token, message));
    }
    if entry == Entry::Main && signature.ident == "main" && !signature.inputs.is_empty() {
        let message = "`main` cannot take arguments";
        return Err(Error::new_spanned(&signature.inputs, message));
    }
    match function.attrs.iter().find(|attribute| is_test(attribute)) {
        Some(second) if entry == Entry::Test => Err(Error::new_spanned(
            second,
            "`#[wakeline::test]` already makes this a test; remove the second attribute",
        )),
        _ => Ok(()),
    }
}

/// Whether this is the built-in `#[test]`, plain or as another macro would spell it.
fn is_test(attribute: &Attribute) -> bool {
    let segments = attribute.path().segments.iter();
    let path: Vec<_> = segments.map(|segment| segment.ident.to_string()).collect();
    let path: Vec<_> = path.iter().map(String::as_str).collect();
    matches!(path[..], ["test"] | ["core" | "std", "prelude", _, "test"])
}

/// The statements of the new function.
fn run(api: Api, entry: Entry, options: &Options, function: &ItemFn) -> TokenStream {
    // Our variables are hidden from the body, and dumps and panics point at the function's name.
    let span = Span::mixed_site().located_at(function.sig.ident.span());
    let facade = &options.facade;
    let builder = match options.runtime {
        Runtime::CurrentThread { paused: false } => quote!(new_current_thread()),
        Runtime::CurrentThread { paused: true } => quote!(new_current_thread().start_paused(true)),
        Runtime::MultiThread { workers: None } => quote!(new_multi_thread()),
        Runtime::MultiThread { workers: Some(n) } => quote!(new_multi_thread().worker_threads(#n)),
        Runtime::Seeded { .. } => {
            quote_spanned!(span=> new_current_thread().start_paused(true).seed(seed))
        }
    };
    let name = options.name.iter();
    let test = (api == Api::Tokio && entry == Entry::Test).then(|| quote!(.__test()));
    let build = match api {
        Api::Tokio if options.is_local => {
            quote!(enable_all().build_local(::core::default::Default::default()))
        }
        Api::Tokio => quote!(enable_all().build()),
        _ => quote!(build()),
    };
    let body = body(function);
    let body = match entry {
        Entry::Main => quote_spanned!(span=> let body = #body;),
        // Without the body's type, all of a crate's tests share one compiled `block_on`.
        Entry::Test => quote_spanned! {span=>
            let body = ::core::pin::pin!(#body);
            let body: ::core::pin::Pin<&mut dyn ::core::future::Future<Output = _>> = body;
        },
    };
    let once = quote_spanned! {span=>
        #body
        #[allow(clippy::expect_used, clippy::unwrap_in_result)]
        let runtime = #facade::runtime::Builder::#builder #(.name(#name))* #test
            .#build
            .expect("failed to build the wakeline runtime");
        runtime.block_on(body)
    };
    match options.runtime {
        Runtime::Seeded { seeds } => {
            quote_spanned!(span=> #facade::runtime::for_each_seed(#seeds, |seed| { #once }))
        }
        _ => once,
    }
}

/// The body as an async block.
fn body(function: &ItemFn) -> TokenStream {
    let statements = &function.block.stmts;
    let output = match &function.sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, output) => output.to_token_stream(),
    };
    // An async block cannot declare its type, but takes it from its first `return`. With that,
    // `?` and coercions work as in a function, and a mismatch is reported where it is.
    let declaration = is_nameable(output.clone()).then(|| {
        quote_spanned! {Span::mixed_site()=>
            if let ::core::option::Option::Some(output) = ::core::option::Option::None::<#output> {
                return output;
            }
        }
    });
    quote!(async { #declaration #(#statements)* })
}

/// Whether a return type can be written in an expression, which `!` and `impl Trait` cannot.
fn is_nameable(output: TokenStream) -> bool {
    output.into_iter().all(|token| match token {
        TokenTree::Group(group) => is_nameable(group.stream()),
        TokenTree::Ident(word) => word != "impl",
        TokenTree::Punct(mark) => mark.as_char() != '!',
        TokenTree::Literal(_) => true,
    })
}
