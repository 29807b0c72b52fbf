"""The Swarm workspace, which shows a hundred seeds at once as cars on one hill."""
