groups:
  shop:
    shards: 6
    tables:
      accounts: {shop: hashed}
      tasks: {shop: hashed}
      tickets: {shop: hashed}
      payments: {shop: hashed}
      orders: {shop: hashed}
      lines: {shop: hashed}
      uses: {shop: hashed}
      marks: {spot: hashed}
      copies: {spot: hashed}
      branches: {shop: hashed}
      prices: {shop: hashed}
      price_log: {shop: hashed}
      secrets: {shop: hashed}
      projects: {shop: hashed}
      jobs: {parent: projects}
      cards: {parent: projects}
      notes: {parent: jobs, by: [job]}
      watchers: {shop: hashed}
  file:
    tables:
      files: {file: hashed}
      folders: {id: hashed}
      file_marks: {spot: hashed}
reference: [rates, reference_marks, regions]
functions:
  mark: {group: shop, argument: at}
  marks_at: {group: shop, argument: at}
  log_price: {group: shop}
  become: {group: shop, argument: shop}
  enter: {group: shop, argument: shop}
