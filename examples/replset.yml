---
# Three members with a hook. On a cluster of your own, leave out mongodb_image.
mongodb:
  hosts:
    notes:
      mongodb_namespace: demo
      mongodb_image: lab.invalid/mongo:8.0
      mongodb_replsets:
        - name: rs0
          size: 3
          storage:
            size: 1Gi
          hook_script:
            script: echo "starting $HOSTNAME"
