//! The items of several crates' rustdoc JSON, with references resolved across crates.

use std::collections::HashMap;

use serde_json::Value;

/// An item, and the crate that its ids belong to.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    krate: &'a Value,
    pub(super) json: &'a Value,
}

/// An item's kind and the path where it is defined, which are the same in every crate's JSON.
type Key = (String, String);

pub(super) struct Index<'a> {
    crates: &'a [Value],
    items: HashMap<Key, Item<'a>>,
    /// By the type that they are for, or that they are for a reference to.
    impls: HashMap<Key, Vec<Item<'a>>>,
}

impl<'a> Item<'a> {
    pub(super) fn name(self) -> &'a str {
        self.json["name"].as_str().unwrap_or_default()
    }

    /// Its kind, such as `struct`, and the details that are particular to that kind.
    pub(super) fn inner(self) -> (&'a str, &'a Value) {
        variant(&self.json["inner"])
    }

    /// The items of this crate that an array of ids names.
    pub(super) fn children(self, ids: &'a Value) -> impl Iterator<Item = Item<'a>> {
        array(ids)
            .iter()
            .filter_map(move |id| local(self.krate, id))
    }

    /// The last segment of the path where the item `id` is defined, whatever it was imported as.
    pub(super) fn name_of(self, id: &Value) -> Option<&'a str> {
        array(&self.krate["paths"][id.to_string()]["path"])
            .last()?
            .as_str()
    }
}

impl<'a> Index<'a> {
    pub(super) fn new(crates: &'a [Value]) -> Self {
        let (mut items, mut impls) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for krate in crates {
            for json in krate["index"]
                .as_object()
                .into_iter()
                .flat_map(|index| index.values())
            {
                let item = Item { krate, json };
                if let ("impl", details) = item.inner() {
                    let referent = &details["for"]["borrowed_ref"]["type"];
                    let of = if referent.is_null() {
                        &details["for"]
                    } else {
                        referent
                    };
                    if let Some(key) = key(krate, &of["resolved_path"]["id"]) {
                        impls.entry(key).or_default().push(item);
                    }
                } else if json["crate_id"] == 0 {
                    items.extend(key(krate, &json["id"]).map(|key| (key, item)));
                }
            }
        }
        Index {
            crates,
            items,
            impls,
        }
    }

    pub(super) fn root(&self, name: &str) -> Option<Item<'a>> {
        let mut roots = self
            .crates
            .iter()
            .filter_map(|krate| local(krate, &krate["root"]));
        roots.find(|root| root.name() == name)
    }

    /// The item that `from` refers to by `id`, unless its crate is not in the index.
    pub(super) fn resolve(&self, from: Item<'a>, id: &Value) -> Option<Item<'a>> {
        let defined = key(from.krate, id).and_then(|key| self.items.get(&key).copied());
        defined.or_else(|| local(from.krate, id).filter(|item| item.json["crate_id"] == 0))
    }

    pub(super) fn impls(&self, of: Item<'a>) -> &[Item<'a>] {
        let impls = key(of.krate, &of.json["id"]).and_then(|key| self.impls.get(&key));
        impls.map_or(&[], Vec::as_slice)
    }
}

fn local<'a>(krate: &'a Value, id: &Value) -> Option<Item<'a>> {
    let json = krate["index"].get(id.to_string())?;
    Some(Item { krate, json })
}

fn key(krate: &Value, id: &Value) -> Option<Key> {
    let summary = krate["paths"].get(id.to_string())?;
    Some((summary["kind"].to_string(), summary["path"].to_string()))
}

pub(super) fn array(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The name and the contents of a serialised enum.
pub(super) fn variant(value: &Value) -> (&str, &Value) {
    let tagged = value.as_object().and_then(|object| object.iter().next());
    tagged.map_or(
        (value.as_str().unwrap_or_default(), &Value::Null),
        |(name, contents)| (name, contents),
    )
}
