groups:
  customer:
    tables:
      customer: {id: hashed}
      purchase: {customer_id: hashed}
reference: [product]
