---
mongodb:
  vars:
    mongodb_namespace: shop
    mongodb_serial: 1
  hosts:
    orders:
      mongodb_replsets:
        - {name: rs0, size: 3, storage: {size: 10Gi}}
    carts:
      mongodb_replsets:
        - {name: rs0, size: 3, storage: {size: 2Gi}}
