# Model-labelled. Each prompt shows its own answer block, which is shorter than the usual request.
- id: "1"
  title: A product code
  prompt: |-
    Which function cleans up a scanned product code?

    Reply in this format:

    ```answer
    function_name
    ```
  answer: "`normal_sku` in `till/cart.py`."
  names: ["till/cart.py::normal_sku"]

- id: "2"
  title: Another item
  prompt: |-
    Which function is called when a customer picks up an item?

    Reply in this format:

    ```answer
    function_name
    ```
  answer: "`Cart.add` in `till/cart.py`."
  names: ["till/cart.py::Cart.add"]

- id: "3"
  title: The cart's cost
  prompt: |-
    Which function says what the whole cart costs?

    Reply in this format:

    ```answer
    function_name
    ```
  answer: "`Cart.total` in `till/cart.py`."
  names: ["till/cart.py::Cart.total"]

- id: "4"
  title: Holidays
  prompt: |-
    Which function knows about holidays?

    Reply in this format:

    ```answer
    function_name
    ```
  answer: "`arrival` in `till/delivery.py`."
  names: ["till/delivery.py::arrival"]

- id: "5"
  title: Vouchers
  prompt: |-
    Which function handles vouchers?

    Reply in this format:

    ```answer
    function_name
    ```
  answer: "`discounted` in `till/discounts.py`."
  names: ["till/discounts.py::discounted"]

- id: "6"
  title: Text to cents
  prompt: |-
    Which function turns the text 12.50 into cents?

    Reply in this format:

    ```answer
    function_name
    ```
  answer: "`parse` in `till/money.py`."
  names: ["till/money.py::parse"]

- id: "7"
  title: Cents to text
  prompt: |-
    Which function turns cents into text?

    Reply in this format:

    ```answer
    function_name
    ```
  answer: "`show` in `till/money.py`."
  names: ["till/money.py::show"]

- id: "8"
  title: Rounding
  prompt: |-
    Which function rounds half a cent up?

    Reply in this format:

    ```answer
    function_name
    ```
  answer: "`percent_of` in `till/money.py`."
  names: ["till/money.py::percent_of"]

- id: "9"
  title: The price list
  prompt: |-
    Which function loads the price list?

    Reply in this format:

    ```answer
    function_name
    ```
  answer: "`read_prices` in `till/prices.py`."
  names: ["till/prices.py::read_prices"]

- id: "10"
  title: One printed line
  prompt: |-
    Which function pads a line for the printer?

    Reply in this format:

    ```answer
    function_name
    ```
  answer: "`row` in `till/receipt.py`."
  names: ["till/receipt.py::row"]

- id: "11"
  title: What is left
  prompt: |-
    Which function says how many of a product are left?

    Reply in this format:

    ```answer
    function_name
    ```
  answer: "`Stock.available` in `till/stock.py`."
  names: ["till/stock.py::Stock.available"]

- id: "12"
  title: An order
  prompt: |-
    Which function lowers the stock for an order?

    Reply in this format:

    ```answer
    function_name
    ```
  answer: "`Stock.reserve` in `till/stock.py`."
  names: ["till/stock.py::Stock.reserve"]
