"""Returns production to the previous release."""

DRAIN_SECONDS = 90
HEALTHY_CHECKS = 3


def rollback(cluster, release):
    if release.has_destructive_migration:
        raise RuntimeError("Roll forward: the previous release cannot read this schema.")
    cluster.pause_queue()
    cluster.drain(DRAIN_SECONDS)
    cluster.deploy(release.previous_digest)
    if cluster.passes_health_checks(HEALTHY_CHECKS):
        cluster.resume_queue()
    else:
        cluster.page_on_call()  # The queue stays paused.
