groups:
  account:
    tables:
      accounts: {id: hashed}
      invoices: {account_id: hashed}
      deliveries: {parent: invoices}
