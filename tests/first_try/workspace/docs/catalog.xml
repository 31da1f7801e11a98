<?xml version="1.0" encoding="UTF-8"?>
<catalog xmlns:s="https://example.com/stock">
  <item sku="W-1" category="parts"><name>Widget</name><price>12.50</price><s:count>140</s:count></item>
  <item sku="G-2" category="parts"><name>Gadget</name><price>24.75</price><s:count>0</s:count></item>
  <item sku="M-3" category="hardware"><name>Monitor</name><price>189.00</price><s:count>12</s:count></item>
  <item sku="K-4" category="hardware"><name>Keyboard &amp; mouse</name><price>45.50</price><s:count>3</s:count></item>
</catalog>
