# One night's campaign and its report. Started again on the same day, it resumes.
#
#   docker compose -f docker/compose.yaml up --build --exit-code-from campaign
#   docker compose -f docker/compose.yaml cp campaign:/work/picklock-runs .
name: picklock

services:
  campaign:
    image: picklock
    build:
      context: ..
      dockerfile: docker/Dockerfile
    init: true
    # The servers and the clients all run inside, on loopback.
    network_mode: none
    cap_drop: [ALL]
    volumes:
      - ./picklock.toml:/work/picklock.toml:ro
      - results:/work/picklock-runs
    entrypoint: [sh, -c]
    command:
      - |
        night=picklock-runs/$$(date +%F)
        picklock campaign --out "$$night"
        [ $$? != 2 ] || exit 2
        exec picklock report "$$night" --gate

volumes:
  results:
