"""Input as people write it gives the plan of the clean form, through Ansible's own loader and templating."""

import json
import re
import subprocess
import textwrap

from ansible.parsing.vault import VaultLib, VaultSecret

from integration.harness import IMAGE

# Jinja would drop all from the `{#` to the `#}`, and a plain lookup would drop the last line's end.
HOOK = '#!/bin/bash\necho "Grüße 日本 ${#HOSTNAME} {{ it }} ${PWD#}"\n'
WINDOWS_HOOK = "\ufeff" + HOOK.replace("\n", "\r\n")
CLEAN = f"""
mongodb_labels: {{tier: "1", paid: "true"}}
mongodb_deletion_protection: false
mongodb_replsets:
  - name: rs0
    size: 5
    annotations: {{owner: Zoë}}
    pod_security_context: {{runAsUser: 1000, runAsNonRoot: true}}
    tolerations: [{{key: rack, value: "7"}}]
    hook_script: {{timeout: 60, script: !unsafe {json.dumps(HOOK, ensure_ascii=False)}}}
"""
TYPED = f"""\ufeff
mongodb_labels: {{tier: 1, paid: true}}
mongodb_deletion_protection: "No"
mongodb_replsets:
  - name: !unsafe rs0
    size: "5"
    annotations: {{owner: !unsafe "Zo\\u00eb"}}
    podSecurityContext: {{runAsUser: "{{{{ 999 + 1 }}}}", runAsNonRoot: "true"}}
    tolerations: [{{key: rack, value: 7}}]
    hookScript: {{timeout: "60", script: !unsafe {json.dumps(WINDOWS_HOOK)}}}
""".replace("\n", "\r\n")
LOOKUP = "{{ lookup('ansible.builtin.file', inventory_dir ~ '/.hooks/start.sh', rstrip=false) }}"
ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(5))


def encrypted(text):
    return VaultLib().encrypt(text, VaultSecret(b"open")).decode()


def vaulted(text):
    return f"!vault {json.dumps(encrypted(text))}"


def with_script(script):
    return CLEAN.partition("script: !unsafe")[0] + f"script: {script}}}\n"


def test_every_form_gives_the_clean_forms_plan(fresh):
    hosts = {
        "clean": CLEAN,
        "typed": TYPED,
        "vaulted": with_script(vaulted(WINDOWS_HOOK))
        .replace("size: 5", "size: " + vaulted("5\n"))
        .replace("Zoë", vaulted("Zoë")),
        "from-file": encrypted(with_script(json.dumps(LOOKUP))),
        "other": with_script(f"!unsafe {json.dumps(HOOK.rstrip())}"),
        "too-big": "mongodb_member_defaults:\n" + textwrap.indent(ALIASES + "b: [*a5, *a5, *a5]\n", "  "),
    }
    shared = {"mongodb_name": "db", "mongodb_namespace": fresh.namespace, "mongodb_image": IMAGE}
    files = {f"host_vars/{host}.yml": content for host, content in hosts.items()}
    files["hosts.yml"] = json.dumps({"mongodb": {"vars": shared, "hosts": dict.fromkeys(hosts)}})
    files |= {".hooks/start.sh": WINDOWS_HOOK, "password": "open"}
    files["plan.yml"] = (
        "[{hosts: all, connection: local, gather_facts: no, tasks: [operatorless.mongodb.cluster_plan: ]}]"
    )
    for name, content in files.items():
        (fresh.folder / name).parent.mkdir(exist_ok=True)
        (fresh.folder / name).write_bytes(content.encode())
    command = ["ansible-playbook", "--check", "-i", "hosts.yml", "--vault-password-file", "password", "plan.yml"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    output = fresh.finish(subprocess.Popen(command, cwd=fresh.folder, text=True, **pipes), fails=True).output

    plans = dict(re.findall(r"  ([\w-]+): plan (\w+):", output))
    assert plans.pop("other") != plans["clean"]
    assert plans == dict.fromkeys(("clean", "typed", "vaulted", "from-file"), plans["clean"])
    assert "mongodb_member_defaults: it has more than 250000 keys and values" in output
