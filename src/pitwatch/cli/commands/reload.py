from pitwatch.cli.monitor_options import RunningSite

TIMEOUT = 300.0  # a large model takes minutes to compile on a small box


def command(site: RunningSite) -> None:
    """Have the running monitor read its site file and model again. It refuses bad ones."""
    from pitwatch.monitor.runtime.control_socket import ask_monitor

    ask_monitor(site, "reload", TIMEOUT)
    print("Reloaded.")
