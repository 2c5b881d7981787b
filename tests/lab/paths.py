"""Where the lab keeps things."""

from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
VENV = CHECKOUT / ".venv"
HOME = CHECKOUT / ".lab"
LOCK = HOME / "lock"

TOOLS = HOME / "tools"
USER_BIN = TOOLS / "bin"
IMAGES = TOOLS / "images"

STATE = HOME / "state"
KUBECONFIG = STATE / "kubeconfig"
CONFIG = STATE / "config"
LOGS = STATE / "log"
VOLUMES = STATE / "volumes"
SHARES = STATE / "shares"
NODES = STATE / "nodes"
ORDERS = STATE / "orders"
INIT_RECORD = STATE / "init.json"
CGROUP_RECORD = STATE / "cgroups.json"
READY_MARK = STATE / "ready"

# These exist only inside the lab. They are short and the same for every checkout, so no socket
# path outgrows its limit and no configuration file has to quote a user's path.
NODE_RUN = Path("/run/lab")
NODE_TOOLS = NODE_RUN / "tools"
NODE_CONFIG = NODE_RUN / "config"
NODE_SHARES = NODE_RUN / "shares"
