use super::*;

#[track_caller]
fn expect(text: &str, want: &str) {
    let report = check(text);
    assert_eq!(brief(&report), want, "{text}\n{:#?}", report.findings);
}

#[test]
fn a_keda_object_is_held_to_its_schema_and_to_the_controllers_parsing() {
    let valid = scaled_object("web", "");
    expect(&valid, "");
    expect(&scaled_object("web", "  managedFields: [{time: '9999-12-31T23:59:59Z'}]\n"), "");
    for (old, new, want, says) in [
        ("type: prometheus", "type: promethues", "invalid-spec@10", "prometheus"),
        (
            "'5'",
            "'5'\n        activationTreshold: '1'",
            "misspelt-setting@15",
            "activationThreshold",
        ),
        ("'5'", "'5'\n        colour: blue", "unused-setting?@15", "colour"),
        ("'5'", "five", "invalid-spec@14", "threshold"),
        ("'5'", "5", "unquoted-value@14", "quotes"),
        ("        query: sum(queue)\n", "", "invalid-spec@11", "query"),
        (
            "spec:",
            "spec:\n  minReplicaCount: 5\n  maxReplicaCount: 2",
            "invalid-spec@7",
            "maxReplicaCount",
        ),
        ("spec:", "spec:\n  maxReplicaCount: 0", "invalid-field@7", "1 or more"),
        ("spec:", "spec:\n  maxReplicaCount: '2'", "invalid-field@7", "whole number"),
        ("spec:", "spec:\n  maxReplicaCount: 3000000000", "invalid-field@7", "32 bits"),
        ("spec:", "spec:\n  maxReplicas: 2\n  advanced:", "unknown-field@7", "remove it"),
        (
            "spec:",
            "spec:\n  fallback: {replicas: 1}",
            "invalid-field@7",
            "failureThreshold is required",
        ),
        (
            "spec:",
            "spec:\n  fallback: {replicas: 1, failureThreshold: 1, behavior: Static}",
            "invalid-field@7",
            "mean static",
        ),
        ("triggers:", "trigers:", "unknown-field@9", "did you mean triggers"),
        ("v1alpha1", "v1", "invalid-field@2", "keda.sh/v1alpha1"),
    ] {
        let report = check(&valid.replacen(old, new, 1));
        assert_eq!(brief(&report), want, "{new}: {:#?}", report.findings);
        let said = format!("{} {:?}", report.findings[0].message, report.findings[0].fix);
        assert!(said.contains(says), "{said}");
    }
}

#[test]
fn authentications_are_checked_too() {
    for kind in ["TriggerAuthentication", "ClusterTriggerAuthentication"] {
        let text = format!(
            "apiVersion: keda.sh/v1alpha1\nkind: {kind}\nspec:\n  secretTargetRef: [{{parameter: p, name: s, key: k}}]\n"
        );
        expect(&text, "");
        expect(&text.replace("secretTargetRef", "secretTargetRefs"), "unknown-field@4");
    }
}

#[test]
fn unknown_kinds_pass() {
    let faulty = deployment("web", PROTECTED, "");
    expect(&faulty, "misplaced-key@6");
    expect(&faulty.replace("apps/v1", "example.com/v1"), "");
    expect(&faulty.replace("apps/v1", "v1").replace("Deployment", "Service"), "");
}

#[test]
fn a_slip_that_would_hide_an_object_or_its_settings_is_reported() {
    let valid = deployment("web", "", "");
    for kind in
        ["DEPLOYMENT", "Deployments", "Deplyoment", "' Deployment '", "Ｄｅｐｌｏｙｍｅｎｔ"]
    {
        expect(&valid.replace("Deployment", kind), "invalid-field@3");
    }
    expect(&valid.replace("Deployment", "ControllerRevision"), "");
    expect(&scaled_object("web", "").replace("ScaledObject", "ScaleObject"), "invalid-field@3");
    for entry in ["- karpenter.sh/do-not-disrupt: 'true'", "karpenter.sh/do-not-disrupt:'true'"] {
        expect(
            &deployment("web", &format!("  annotations:\n    {entry}\n"), ""),
            "invalid-field@6",
        );
    }
    for switch in ["upswell.sh/propagate: true", "autoscaling.keda.sh/paused-replicas: 0"] {
        expect(
            &scaled_object("web", &format!("  annotations: {{{switch}}}\n")),
            "unquoted-value@6",
        );
    }
}

#[test]
fn a_target_has_one_scaler() {
    let first = scaled_object("web", "");
    let hpa = |metadata: &str| {
        let target = "{apiVersion: apps/v1, kind: Deployment, name: web}";
        format!(
            "---\napiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {{{metadata}}}\nspec: {{scaleTargetRef: {target}}}\n"
        )
    };
    for (second, want) in [
        (scaled_object("other", ""), "two-scalers@22"),
        (scaled_object("other", "  namespace: elsewhere\n"), ""),
        (scaled_object("other", "  annotations: {upswell.sh/ignore: two-scalers}\n"), ""),
        (scaled_object("other", "").replace("name: web", "{name: web, kind: StatefulSet}"), ""),
        (first.clone(), ""),
        (hpa("name: by-hand"), "two-scalers@19"),
        (hpa("name: keda-hpa-web"), ""),
        (hpa("name: made, ownerReferences: [{kind: ScaledObject}]"), ""),
    ] {
        expect(&format!("{first}{second}"), want);
    }
}

#[test]
fn replicas_draw_a_warning_only_on_a_scaled_workload() {
    let fixed = deployment("web", "", "  replicas: 2\n");
    expect(&fixed, "");
    let report = check(&format!("{fixed}{}", scaled_object("web", "")));
    assert_eq!(brief(&report), "fixed-replicas?@7");
    assert_eq!((report.exit_code(false), report.exit_code(true)), (0, 1));
}

#[test]
fn a_selenium_pool_needs_a_drain_and_time_for_it() {
    let scaler = scaled_object("web", "");
    let (head, _) = scaler.split_once("prometheus").unwrap();
    let scaler = format!(
        "{head}selenium-grid\n      metadata: {{url: 'http://hub:4444/graphql', browserName: chrome}}\n"
    );
    let hook =
        |command| format!("          lifecycle: {{preStop: {{exec: {{command: [{command}]}}}}}}\n");
    let grace = |seconds| format!("      terminationGracePeriodSeconds: {seconds}\n");
    for (pod, want) in [
        (String::new(), "no-drain?@10"),
        (grace(3600), "no-drain?@10"),
        (hook("/bin/sleep, '5'") + &grace(3600), "no-drain?@11"),
        (hook("drain.sh") + &grace(30), "no-drain?@12"),
        (hook("drain.sh") + &grace(3600), ""),
    ] {
        expect(&format!("{}{pod}{scaler}", deployment("web", "", "")), want);
    }
}

#[test]
fn a_scaled_object_is_checked_against_its_target() {
    let (scaler, target) = (scaled_object("web", PROTECTED), deployment("web", "", ""));
    expect(&scaler, "misplaced-key?@6");
    expect(&format!("{scaler}{target}"), "misplaced-key@6");
    expect(&format!("{scaler}{}", deployment("web", "  namespace: shop\n", "")), "misplaced-key@6");
    let asks = scaled_object("web", &PROTECTED.replace('{', "{upswell.sh/propagate: 'true', "));
    expect(&format!("{asks}{target}"), "");
    expect(
        &format!(
            "{}{target}",
            asks.replace("karpenter.sh/do-not-disrupt", "iam.amazonaws.com/role")
        ),
        "misplaced-key@6",
    );
}

#[test]
fn a_name_means_its_nearest_definition() {
    let mended = deployment("web", "", "")
        .replace("template:\n", &format!("template:\n    metadata:\n    {PROTECTED}"));
    let scaler = scaled_object("web", PROTECTED);
    let sources = [
        ("/dev/app.yaml", deployment("web", "", "")),
        ("/dev/scaler.yaml", scaler.clone()),
        ("/prod/app.yaml", mended),
        ("/prod/scaler.yaml", scaler.clone()),
        ("/test/scaler.yaml", scaler),
    ]
    .map(|(path, text)| file(path, text));
    let report = checker().files(&sources);
    let files: Vec<_> =
        report.findings.iter().map(|finding| finding.at.as_ref().unwrap().0.as_str()).collect();
    assert_eq!(files, ["/dev/scaler.yaml", "/test/scaler.yaml"]);
    assert_eq!(brief(&report), "misplaced-key@6 misplaced-key?@6");
}

#[test]
fn a_namespace_among_the_manifests_supplies_its_settings() {
    let inject = "  annotations: {linkerd.io/inject: enabled}\n";
    let workload = deployment("web", &format!("{inject}  namespace: mesh\n"), "");
    expect(&workload, "misplaced-key@6");
    expect(
        &format!(
            "{workload}---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: mesh\n{inject}"
        ),
        "",
    );
}

#[test]
fn a_scaled_job_says_when_the_fix_deletes_jobs() {
    let job = scaled_object("render", PROTECTED).replace("ScaledObject", "ScaledJob").replace(
        "scaleTargetRef:\n    name: web",
        "jobTargetRef:\n    template: {spec: {containers: [{name: main}]}}",
    );
    for (text, deletes) in [(job.clone(), true), (job + "  rollout: {strategy: gradual}\n", false)]
    {
        let report = check(&text);
        assert_eq!(brief(&report), "misplaced-key@6");
        assert_eq!(
            report.findings[0].fix.as_ref().unwrap().contains("deletes the running Jobs"),
            deletes
        );
    }
}

#[test]
fn propagation_excuses_only_what_it_would_copy_to_a_target_that_is_not_at_hand() {
    for (annotation, want) in [
        ("karpenter.sh/do-not-disrupt: 'true'", ""),
        ("karpenter.sh/do-not-evict: 'True'", ""),
        ("karpenter.sh/do-not-disrupt: true", "unquoted-value@6"),
        ("karpenter.sh/do-not-disrupt: 1d", "wrong-value@6"),
        ("karpenter.sh/do-not-distrupt: 'true'", "misspelt-key@6"),
        ("iam.amazonaws.com/role: admin", "misplaced-key?@6"),
    ] {
        let metadata = format!("  annotations: {{upswell.sh/propagate: 'true', {annotation}}}\n");
        expect(&scaled_object("web", &metadata), want);
    }
}

#[test]
fn scalers_in_different_folders_may_never_meet() {
    let shop = "  namespace: shop\n";
    for (paths, metadata, want) in [
        (&["dev/a", "prod/b"][..], "", "two-scalers?@8"),
        (&["dev/a", "dev/b"], "", "two-scalers@8"),
        (&["dev/a", "prod/b"], shop, "two-scalers@9"),
        (&["dev/a", "prod/b", "prod/c"], "", "two-scalers?@8 two-scalers@8"),
    ] {
        let scalers =
            paths.iter().map(|path| file(path, scaled_object(&path.replace('/', "-"), metadata)));
        let sources: Vec<_> =
            scalers.chain([file("base/web", deployment("web", "", ""))]).collect();
        assert_eq!(brief(&checker().files(&sources)), want, "{paths:?}");
    }
}

#[test]
fn input_with_no_document_is_said_to_be_so_and_fails_only_when_strict() {
    for (text, is_empty) in
        [("", true), ("\n---\n# Source: a.yaml\n---\n", true), ("replicas: 1\n", false)]
    {
        let report = check(text);
        assert_eq!((report.exit_code(false), report.exit_code(true)), (0, is_empty.into()));
        let mut errors = Vec::new();
        report.write(crate::check::Format::Json, false, &mut Vec::new(), &mut errors).unwrap();
        assert_eq!(String::from_utf8(errors).unwrap().contains("no document"), is_empty);
    }
    let one_of_two = [file("a", ""), file("b", deployment("web", "", ""))];
    assert_eq!(checker().files(&one_of_two).exit_code(true), 0);
}

#[test]
fn json_holds_nothing_that_a_terminal_obeys() {
    let name = "\u{9b}2J\u{202e}.yaml";
    let report = checker().files(&[file(name, deployment("web", PROTECTED, ""))]);
    let mut out = Vec::new();
    report.write(crate::check::Format::Json, false, &mut out, &mut Vec::new()).unwrap();
    assert!(out.is_ascii());
    let read: serde_json::Value = serde_json::from_slice(&out).unwrap();
    assert_eq!(read["findings"][0]["file"], name);
}
