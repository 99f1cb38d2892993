use roxmltree::Document;
use wakeline_trace::Format;

use crate::{child_and_parent, record, yield_times};

fn texts(picture: &str, tag: &str) -> Vec<String> {
    let document = Document::parse(picture).unwrap();
    let elements = document.descendants().filter(|node| node.has_tag_name(tag));
    elements.map(|node| node.text().unwrap().into()).collect()
}

/// How many elements have `class`, besides the legend's one.
fn drawn(picture: &str, class: &str) -> usize {
    let document = Document::parse(picture).unwrap();
    let classes = document.descendants().map(|node| node.attribute("class"));
    classes.filter(|found| *found == Some(class)).count() - 1
}

#[test]
fn each_task_has_a_lane_and_names_stay_text() {
    let (picture, (child, parent)) = record(100, Format::Svg, child_and_parent);
    let labels = texts(&picture, "text");
    assert!(labels[0].starts_with("2 tasks, 4 polls in "), "{labels:?}");
    assert!(labels.contains(&format!("task {parent}")));
    let title = format!(r#"</text>&"'\\n\u{{1b}}é\u{{ffff}} (task {child}), spawned at "#);
    assert!(texts(&picture, "title")[0].starts_with(&title));
    assert_eq!(drawn(&picture, "completed"), 2);
}

#[test]
fn a_spawn_by_another_task_is_an_arrow_and_outcomes_differ() {
    let (picture, _) = record(100, Format::Svg, |handle| {
        handle.spawn(async {}).abort();
        handle.spawn(async { drop(wakeline_executor::spawn(async { panic!() })) })
    });
    let counts = ["arrow", "completed", "cancelled", "panicked"].map(|it| drawn(&picture, it));
    assert_eq!(counts, [1; 4]);
}

#[test]
fn the_picture_says_what_it_leaves_out() {
    let (picture, ()) = record(400, Format::Svg, |handle| {
        (0..150).for_each(|_| drop(handle.spawn(async {})));
    });
    let labels = texts(&picture, "text").join("\n");
    assert!(labels.contains("first 100 of 150 tasks"), "{labels}");
    assert!(labels.contains("50 earlier ones were dropped"), "{labels}");
}

#[test]
fn polls_that_would_touch_are_merged() {
    let (picture, ()) = record(100_000, Format::Svg, yield_times(5_000));
    assert!(texts(&picture, "text")[0].contains("5001 polls"));
    assert!((1..=230).contains(&drawn(&picture, "poll")));
}

#[test]
fn a_task_that_is_older_than_the_recording_has_its_name_and_place() {
    let (executor, spawner) = wakeline_executor::Executor::new();
    drop(spawner);
    let task = wakeline_core::TaskBuilder::new().name("older");
    executor.handle().spawn_with(task, async {});
    let timeline = std::sync::Arc::new(wakeline_trace::Timeline::new());
    let _attached = executor.handle().attach_observer(timeline.clone());
    executor.run();
    let mut picture = Vec::new();
    timeline.write(Format::Svg, &mut picture).unwrap();
    let title = &texts(&String::from_utf8(picture).unwrap(), "title")[0];
    assert!(title.starts_with("older (task "), "{title}");
    assert!(title.contains(file!()), "{title}");
}
