"""Our LV2 plugins, and states for them."""

WITNESS = {"plugin": "lv2", "uri": "urn:test:witness"}


def turtle(uri, ports=(), properties="", subject=""):
    values = "".join(f'lv2:port [ lv2:symbol "{name}" ; pset:value {value} ] ; ' for name, value in dict(ports).items())
    return f"""@prefix lv2: <http://lv2plug.in/ns/lv2core#> .
        @prefix pset: <http://lv2plug.in/ns/ext/presets#> .
        <{subject}> a pset:Preset ; lv2:appliesTo <{uri}> ; {values}
            <http://lv2plug.in/ns/ext/state#state> [ {properties} ] ."""
