//! The facts about an item, and about all that can be reached through it.

use serde_json::Value;

use super::Api;
use super::index::{Index, Item, array, variant};

/// `Drop` is a detail of the implementation, and no stable program can name the others.
const IGNORED_TRAITS: &[&str] = &[
    "Drop",
    "Freeze",
    "StructuralPartialEq",
    "TrivialClone",
    "UnsafeUnpin",
];

const AUTO_TRAITS: &[&str] = &["RefUnwindSafe", "Send", "Sync", "Unpin", "UnwindSafe"];

/// Adds the facts about `item`, which users know as `path`.
pub(super) fn collect<'a>(index: &Index<'a>, item: Item<'a>, path: &str, api: &mut Api) {
    api.insert(path.to_owned());
    let (kind, details) = item.inner();
    let mut members = |ids| {
        for member in item.children(ids) {
            collect(index, member, &format!("{path}::{}", member.name()), api);
        }
    };
    match kind {
        "module" => module(index, item, path, api),
        "function" => function(details, path, api),
        "struct" => {
            let (_, shape) = variant(&details["kind"]);
            members(shape.get("fields").unwrap_or(shape));
            implementations(index, item, path, api);
        }
        "enum" => {
            members(&details["variants"]);
            implementations(index, item, path, api);
        }
        "trait" => {
            members(&details["items"]);
            let mut types = Vec::new();
            // Those for the crate's own types are found from the type, under its public name.
            for block in item.children(&details["implementations"]) {
                let of = &block.inner().1["for"];
                let referent = of.pointer("/borrowed_ref/type").unwrap_or(of);
                let is_ours = index
                    .resolve(block, &referent["resolved_path"]["id"])
                    .is_some();
                if !is_ours && block.inner().1["blanket_impl"].is_null() {
                    types.push(render(block, of));
                }
            }
            if types.iter().any(|name| name == "&_") {
                let referents = types.iter().filter(|name| !name.starts_with('&'));
                let references: Vec<_> = referents.map(|name| format!("&{name}")).collect();
                types.extend(references);
            }
            api.extend(
                types
                    .iter()
                    .map(|name| format!("{path} is implemented for {name}")),
            );
        }
        "type_alias" => {
            if let Some(target) = index.resolve(item, &details["type"]["resolved_path"]["id"]) {
                collect(index, target, path, api);
            }
        }
        _ => {}
    }
}

fn module<'a>(index: &Index<'a>, item: Item<'a>, path: &str, api: &mut Api) {
    let (_, details) = item.inner();
    let ids = details.get("items").unwrap_or(&details["variants"]);
    for child in item
        .children(ids)
        .filter(|child| child.json["visibility"] != "crate")
    {
        let (name, target) = match child.inner() {
            ("use", import) => {
                let target = index.resolve(child, &import["id"]);
                if import["is_glob"] == true {
                    target.inspect(|&target| module(index, target, path, api));
                    continue;
                }
                (import["name"].as_str().unwrap_or_default(), target)
            }
            _ => (child.name(), Some(child)),
        };
        match target {
            Some(target) => collect(index, target, &format!("{path}::{name}"), api),
            None => _ = api.insert(format!("{path}::{name}")),
        }
    }
}

fn function(details: &Value, path: &str, api: &mut Api) {
    api.insert(format!(
        "{path} takes {}",
        array(&details["sig"]["inputs"]).len()
    ));
    if details["header"]["is_const"] == true {
        api.insert(format!("{path} is const"));
    }
    if details["header"]["is_unsafe"] == false {
        api.insert(format!("{path} is safe"));
    }
}

fn implementations<'a>(index: &Index<'a>, item: Item<'a>, path: &str, api: &mut Api) {
    let blocks = index.impls(item);
    // rustdoc does not work them out for a hidden type, so they are taken on trust.
    if !blocks
        .iter()
        .any(|block| block.inner().1["is_synthetic"] == true)
    {
        api.extend(AUTO_TRAITS.iter().map(|name| format!("{path}: {name}")));
    }
    for &block in blocks {
        let (_, details) = block.inner();
        if details["trait"].is_null() {
            for member in block.children(&details["items"]) {
                collect(index, member, &format!("{path}::{}", member.name()), api);
            }
        } else if details["blanket_impl"].is_null() && details["is_negative"] == false {
            let name = render_path(block, &details["trait"]);
            let by_reference = details["for"]
                .get("borrowed_ref")
                .map_or("", |_| " (by reference)");
            if !IGNORED_TRAITS.contains(&name.as_str()) {
                api.insert(format!("{path}: {name}{by_reference}"));
            }
        }
    }
}

/// A type without its modules, lifetimes and the names of its parameters, which may all differ.
fn render(from: Item<'_>, of: &Value) -> String {
    match variant(of) {
        ("resolved_path", path) => render_path(from, path),
        ("primitive", name) => name.as_str().unwrap_or_default().to_owned(),
        ("borrowed_ref", to) if to["is_mutable"] == true => {
            format!("&mut {}", render(from, &to["type"]))
        }
        ("borrowed_ref", to) => format!("&{}", render(from, &to["type"])),
        ("slice", element) => format!("[{}]", render(from, element)),
        ("tuple", elements) => format!("({})", render_all(from, array(elements).iter())),
        _ => "_".to_owned(),
    }
}

fn render_path(from: Item<'_>, path: &Value) -> String {
    let name = from.name_of(&path["id"]).unwrap_or("_");
    let arguments = array(&path["args"]["angle_bracketed"]["args"]).iter();
    match render_all(from, arguments.filter_map(|argument| argument.get("type"))).as_str() {
        "" => name.to_owned(),
        arguments => format!("{name}<{arguments}>"),
    }
}

fn render_all<'a>(from: Item<'_>, types: impl Iterator<Item = &'a Value>) -> String {
    types
        .map(|of| render(from, of))
        .collect::<Vec<_>>()
        .join(", ")
}
